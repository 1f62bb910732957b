package main

import (
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/storage/jaeger"
	"github.com/omptel/omptel/storage/tracefile"
)

// reportInput says where spans come from: paths, or else a run in Jaeger.
type reportInput struct {
	paths       []string
	jaeger, run string
}

// read gives the builder the warnings, and each the spans. It first makes sure that the output can be written.
func (in reportInput) read(output reportOutput, builder *report.Builder, each func(*saved.Span)) error {
	var files []string
	if in.jaeger == "" {
		var err error
		files, err = tracefile.Find(in.paths, func(line string) {
			warn("%s", line)
			builder.Skipped(line)
		})
		if err != nil {
			return err
		}
	}
	if err := output.check(files); err != nil {
		return err
	}
	return withProgress(builder.Skipped, func(options saved.Options) error {
		if options.Run = in.run; in.jaeger == "" {
			return saved.Read(files, options, each)
		}
		client, err := jaeger.New(in.jaeger)
		if err != nil {
			return err
		}
		traces, err := client.Traces(in.run)
		if err != nil {
			return err
		}
		return saved.ReadInputs(traces, 0, options, each)
	})
}
