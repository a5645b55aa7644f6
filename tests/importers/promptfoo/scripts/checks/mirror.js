module.exports = (text) => [...text].reverse().join("");
