// Package timeline reduces any number of spans to a picture of bounded size, with a row for each
// process. The longest spans are kept one by one. The others, and folded ones, are added to slices
// of time, so that a row shows all of its time however few of its spans were kept.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package timeline
