vars: {Topic: anything}
assert: [{type: not-contains, value: oops}]
