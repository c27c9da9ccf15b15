// Stands in for the `bindings` package in the command's bundles. That one finds its caller by a stack trace, and then searches.
module.exports = () => require("better-sqlite3/build/Release/better_sqlite3.node")
