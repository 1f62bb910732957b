// Package status says what runs are doing now, from the last few spans that each process has sent.
//
// A Source reads the newest spans of files or of a Jaeger into a Board. The Board keeps each process's
// latest heartbeat and its end, and turns them into Runs. Paragraphs describes the Runs in sentences.
package status
