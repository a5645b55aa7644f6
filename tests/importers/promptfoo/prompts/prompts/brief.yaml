- role: system
  content: Be brief, {{ userName }}
- role: user
  content: "«{{ say }}»"
