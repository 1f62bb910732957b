// Package status says what runs are doing now, from the little that each process has sent last.
//
// A Source reads the newest spans of files or of a Jaeger into a Board. The Board keeps each process's
// latest heartbeat and its end, and turns them into Runs. Paragraphs words those.
package status
