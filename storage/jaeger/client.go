package jaeger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/omptel/omptel/storage/tracefile"
)

const (
	// patience bounds one request, with its answer. Jaeger sends nothing until it has read all of it.
	patience = 5 * time.Minute
	advice   = "give the address of Jaeger's web page, usually port 16686, not its OTLP port"
)

// Client speaks to one Jaeger.
type Client struct{ base *url.URL }

// New takes the address of Jaeger's UI. A user and password in it are sent as basic authentication.
func New(address string) (*Client, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--jaeger needs an http or https URL, such as http://localhost:16686") // the address may hold a password
	}
	// This is what follows the base in an address that was copied from the browser.
	pagePath := regexp.MustCompile(`/(search|trace/[0-9a-f]+|api(/v3)?(/traces)?)/?$`)
	return &Client{&url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, Path: pagePath.ReplaceAllString(base.Path, "")}}, nil
}

// Traces returns an input for each trace of a run. It is downloaded when it is opened.
func (c *Client) Traces(run string) ([]tracefile.Input, error) {
	ids, err := c.find(run)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.base.Redacted(), err)
	}
	inputs := make([]tracefile.Input, len(ids))
	for i, id := range ids {
		inputs[i] = c.trace(id)
	}
	return inputs, nil
}

func (c *Client) trace(id string) tracefile.Input {
	return tracefile.Input{Name: "Jaeger's trace " + id, Open: func() (io.ReadCloser, error) {
		// Unless it is raw, Jaeger moves spans to make up for what it takes to be clock skew.
		return c.get("api/v3/traces/"+url.PathEscape(id), url.Values{"rawTraces": {"true"}, "raw_traces": {"true"}})
	}}
}

// statusError is any answer but 200.
type statusError struct {
	code    int
	message string
}

func (e statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
	switch {
	case e.code == http.StatusUnauthorized, e.code == http.StatusForbidden:
		return text + ": if it takes a password, give it as https://USER:PASSWORD@HOST"
	case e.message != "":
		return fmt.Sprintf("%s: %.200q", text, e.message)
	}
	return text
}

func (c *Client) get(path string, query url.Values) (io.ReadCloser, error) {
	address := c.base.JoinPath(path)
	address.RawQuery = query.Encode()
	response, err := (&http.Client{Timeout: patience}).Get(address.String())
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer: %w", failure.Err)
	}
	if response.StatusCode == http.StatusOK {
		return wholeBody{response.Body}, nil
	}
	defer response.Body.Close()
	var answer struct { // the two APIs' forms
		Error  struct{ Message string }
		Errors [1]struct{ Msg string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) // a proxy's page has no message
	return nil, statusError{response.StatusCode, answer.Error.Message + answer.Errors[0].Msg}
}

var errCutOff = errors.New("the answer was cut off before its end: try again, and check any proxy's limits on size and time")

// wholeBody makes a broken download an error. A file that is cut off is only a warning, but it cannot be fetched again.
type wholeBody struct{ io.ReadCloser }

func (b wholeBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, context.DeadlineExceeded) {
		err = errCutOff
	}
	return n, err
}

var errNotJaeger = errors.New("the answer is not Jaeger's")

// getJSON decodes each JSON value of the answer, and then calls each, if that is not nil.
func (c *Client) getJSON(path string, query url.Values, value any, each func() error) error {
	body, err := c.get(path, query)
	if err != nil {
		return err
	}
	defer body.Close()
	decoder := json.NewDecoder(body)
	for first := true; ; first = false {
		switch err := decoder.Decode(value); {
		case errors.Is(err, io.EOF) && !first:
			return nil
		case errors.Is(err, errCutOff), errors.Is(err, context.DeadlineExceeded):
			return err
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errCutOff
		case err != nil:
			return errNotJaeger
		case each != nil:
			if err := each(); err != nil {
				return err
			}
		}
	}
}
