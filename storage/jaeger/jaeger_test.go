package jaeger

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/testkit/expect"
)

// serve answers searches under /base, and downloads, with the given handlers.
func serve(t *testing.T, search, download http.HandlerFunc) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/base/api/services", say(200, `{"data":["app"],"total":1}`))
	mux.HandleFunc("/base/api/traces", search)
	mux.HandleFunc("/base/api/v3/traces/", download)
	mux.HandleFunc("/page/", say(200, "<html>"))
	mux.HandleFunc("/json/", say(200, "{}"))
	mux.HandleFunc("/locked/", say(401, ""))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func say(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func read(address string) (int, error) {
	client, err := New(address)
	if err != nil {
		return 0, err
	}
	inputs, err := client.Traces("r")
	if err == nil {
		err = new(tracefile.SpanReader).Read(inputs[0], tracefile.Options{}, func(*tracefile.Batch) {})
	}
	return len(inputs), err
}

func TestEveryTraceIsFound(t *testing.T) {
	const traces, spansEach = 60, lightAnswer / firstLimit
	for name, c := range map[string]struct {
		age, apart   time.Duration
		shuffled     bool
		largestLimit int
	}{
		"one after another": {apart: time.Second, largestLimit: firstLimit},
		"in any order":      {apart: time.Second, shuffled: true, largestLimit: 64},
		"old, side by side": {age: 2 * recent, largestLimit: 64},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		all := make([]foundTrace, traces)
		for i := range all {
			start := time.Now().Add(-c.age).Truncate(time.Hour).Add(-time.Duration(i) * c.apart).UnixMicro()
			all[i] = foundTrace{fmt.Sprint(i), slices.Repeat([]struct{ StartTime int64 }{{start}}, spansEach)}
		}
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			number := func(key string) int64 { n, _ := strconv.ParseInt(r.FormValue(key), 10, 64); return n }
			matching := slices.DeleteFunc(slices.Clone(all), func(trace foundTrace) bool {
				return trace.Spans[0].StartTime < number("start") || trace.Spans[0].StartTime > number("end")
			})
			if c.shuffled {
				random.Shuffle(len(matching), func(i, j int) { matching[i], matching[j] = matching[j], matching[i] })
			}
			if int(number("limit")) > c.largestLimit {
				t.Errorf("%s: asked for %d traces at once", name, number("limit"))
			}
			_ = json.NewEncoder(w).Encode(listing[foundTrace]{Data: matching[:min(len(matching), int(number("limit")))], Total: new(0)})
		}, say(200, "{}"))
		found, err := read(" " + strings.TrimPrefix(address, "http://") + "/base/search?service=app")
		if found != traces || err != nil {
			t.Errorf("%s: found %d of %d traces: %v", name, found, traces, err)
		}
	}
}

func TestEachFailureNamesItsCause(t *testing.T) {
	one := say(200, `{"data":[{"traceID":"ab"}],"total":0}`)
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "9999")
		_, _ = io.WriteString(w, `{"result":{"resourceSpans":[{`)
	}
	good := serve(t, one, one)
	for address, want := range map[string]string{
		"ftp://me:secret@" + good[len("http://"):]:     "needs an http or https URL",
		strings.Replace(good, "//", "//me:secret@", 1): "404 Not Found; " + advice,
		good + "/page":   "not Jaeger's; " + advice,
		good + "/json":   "not Jaeger's; " + advice,
		good + "/locked": "401 Unauthorized: if it takes a password",
		serve(t, say(200, `{"data":[],"total":0}`), one) + "/base":                                   `there is no run "r"`,
		serve(t, say(200, `{"data":[{}],"total":0,"errors":[{"msg":"shard down"}]}`), one) + "/base": `partial: Jaeger says "shard down"`,
		serve(t, say(500, `{"errors":[{"msg":"disk"}]}`), one) + "/base":                             `500 Internal Server Error: "disk"`,
		serve(t, say(200, `{"data":[{"tra`), one) + "/base":                                          "cut off",
		serve(t, one, cut) + "/base":                                                                 "trace ab: line 1: the answer was cut off",
		serve(t, one, say(404, `{"error":{"message":"No traces found"}}`)) + "/base":                 `trace ab: the server answered 404 Not Found: "No traces found"`,
	} {
		_, err := read(address)
		expect.Contains(t, fmt.Sprint(err), want)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the password is in %q", err)
		}
	}
}
