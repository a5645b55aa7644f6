// On a narrow screen, a table that does not fit becomes a list: each row is a block of labelled values.
const NARROW = matchMedia("screen and (max-width: 46rem)");

function stackIfTooWide(frame) {
  const table = frame.querySelector("table");
  table.classList.remove("stacks");
  if (!NARROW.matches || frame.scrollWidth <= frame.clientWidth) return;
  const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  for (const cell of table.querySelectorAll("tbody td")) {
    if (labels[cell.cellIndex]) cell.dataset.label = labels[cell.cellIndex];
    cell.classList.toggle("wide", cell.textContent.trim().length > 60);
  }
  table.classList.add("stacks");
}

const frameWidths = new Map();
const frameSizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (frameWidths.get(target) !== contentRect.width) requestAnimationFrame(() => stackIfTooWide(target));
    frameWidths.set(target, contentRect.width);
  }
});
for (const head of document.querySelectorAll(".scroll > table:not(#grid) > thead")) frameSizes.observe(head.closest(".scroll"));
