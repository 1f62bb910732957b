// Package timeline reduces any number of spans to a picture of bounded size, with a row for each
// process. The longest spans are kept one by one. The time of the other spans, and of the sums, is
// spread over short slices of the row. A row therefore shows all its time even if few spans were kept.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package timeline
