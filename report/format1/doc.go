// Package format1 infers repeated mappings and small transfers from the files of the first release,
// and serves those files alone. They hold no findings, and their folded spans hold no addresses, so
// it judges by means and likenesses. Later files carry what the sidecar found with exact data.
//
// The rules are frozen: a stored file must keep the findings that it had. They are applied to one
// variable on one line of one process.
//
// The package is a stage of the omptel program, not a public API.
package format1
