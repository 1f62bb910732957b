package jaeger

import (
	"fmt"
	"time"

	"github.com/omptel/omptel/storage/tracefile"
)

// Search asks for the traces that have a span with all these tags, which began at or after a time.
type Search struct {
	// Service is empty for all of them.
	Service string
	Tags    map[string]string
	Since   time.Time
	// Newest, unless it is 0, is how many traces of each service are enough.
	Newest int
}

// Recent returns an input for each trace that any of the searches finds. It is downloaded when it is opened.
func (c *Client) Recent(searches []Search, now time.Time) ([]tracefile.Input, error) {
	found, err := c.findRecent(searches, now)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.base.Redacted(), err)
	}
	var inputs []tracefile.Input
	for id := range found {
		inputs = append(inputs, c.trace(id))
	}
	return inputs, nil
}

func (c *Client) findRecent(searches []Search, now time.Time) (map[string]bool, error) {
	server, services, err := c.chooseAPI()
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for _, s := range searches {
		for _, service := range services {
			if s.Service != "" && s.Service != service {
				continue
			}
			// The nodes' clocks may be ahead of this one.
			q := query{service, s.Tags, window{s.Since.UnixMicro(), now.Add(time.Hour).UnixMicro()}, firstLimit}
			if s.Newest == 0 {
				err = search(server, q, found)
			} else {
				q.limit = s.Newest
				err = searchOnce(server, q, found)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func searchOnce(server api, q query, found map[string]bool) error {
	traces, err := server.traces(q)
	for _, trace := range traces {
		found[trace.id] = true
	}
	return err
}
