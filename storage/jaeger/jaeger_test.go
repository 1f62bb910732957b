package jaeger

import (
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

// searcher answers a search for the start times of traces from first to last, in microseconds.
type searcher func(first, last int64, limit int) (starts map[int]int64)

const spansEach = lightAnswer / firstLimit

// serveUIAPI imitates Jaeger up to 2.20.
func serveUIAPI(t *testing.T, find searcher) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		number := func(key string) int64 { n, _ := strconv.ParseInt(r.FormValue(key), 10, 64); return n }
		var traces []string
		for id, start := range find(number("start"), number("end"), int(number("limit"))) {
			span := fmt.Sprintf(`{"startTime":%d}`, start)
			traces = append(traces, fmt.Sprintf(`{"traceID":"%d","spans":[%s]}`, id, strings.Repeat(span+",", spansEach-1)+span))
		}
		fmt.Fprintf(w, `{"data":[%s],"total":0}`, strings.Join(traces, ","))
	}, say(200, "{}"))
}

// serveV3API imitates a later Jaeger, whose web page answers for every path that it does not know.
func serveV3API(t *testing.T, find searcher) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/", say(200, "<html>"))
	mux.HandleFunc("/base/api/v3/services", say(200, `{"services":["app"]}`))
	mux.HandleFunc("/base/api/v3/traces/", say(200, "{}"))
	mux.HandleFunc("/base/api/v3/traces", func(w http.ResponseWriter, r *http.Request) {
		first, _ := time.Parse(time.RFC3339Nano, r.FormValue("query.startTimeMin"))
		last, _ := time.Parse(time.RFC3339Nano, r.FormValue("query.startTimeMax"))
		limit, _ := strconv.Atoi(r.FormValue("query.searchDepth"))
		if !first.Before(last) || r.FormValue("query.attributes") != `{"omptel.run.id":"r"}` || r.FormValue("query.serviceName") != "app" {
			say(400, `{"error":{"message":"bad query"}}`)(w, r)
			return
		}
		starts := find(first.UnixMicro(), last.UnixMicro(), limit)
		if len(starts) == 0 {
			say(404, `{"error":{"httpCode":404,"message":"No traces found"}}`)(w, r)
		}
		for id, start := range starts {
			span := fmt.Sprintf(`{"traceId":"%d","startTimeUnixNano":"%d000"}`, id, start)
			fmt.Fprintf(w, `{"result":{"resourceSpans":[{"resource":{"attributes":[{"key":"omptel.run.id","value":{"stringValue":"r"}}]},`+
				`"scopeSpans":[{"spans":[%s]}]}]}}`, strings.Repeat(span+",", spansEach-1)+span)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestEveryTraceIsFound(t *testing.T) {
	const traces = 60
	for name, c := range map[string]struct {
		age, apart   time.Duration
		shuffled     bool
		largestLimit int
	}{
		"one after another": {apart: time.Second, largestLimit: firstLimit},
		"in any order":      {apart: time.Second, shuffled: true, largestLimit: 64},
		"old, side by side": {age: 2 * recent, largestLimit: 64},
	} {
		for api, serveAPI := range map[string]func(*testing.T, searcher) string{"UI": serveUIAPI, "v3": serveV3API} {
			random, newest := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-c.age).Truncate(time.Hour)
			address := serveAPI(t, func(first, last int64, limit int) map[int]int64 {
				if limit > c.largestLimit {
					t.Errorf("%s: asked the %s API for %d traces at once", name, api, limit)
				}
				order, starts := random.Perm(traces), map[int]int64{}
				if !c.shuffled {
					slices.Sort(order)
				}
				for _, id := range order {
					if start := newest.Add(-time.Duration(id) * c.apart).UnixMicro(); first <= start && start <= last && len(starts) < limit {
						starts[id] = start
					}
				}
				return starts
			})
			found, err := read(" " + strings.TrimPrefix(address, "http://") + "/base/search?service=app")
			if found != traces || err != nil {
				t.Errorf("%s: the %s API gave %d of %d traces: %v", name, api, found, traces, err)
			}
		}
	}
}

func TestWindowOfOneMicrosecondIsNotRefused(t *testing.T) {
	client, _ := New(serveV3API(t, func(first, _ int64, _ int) map[int]int64 { return map[int]int64{1: first} }) + "/base")
	if traces, err := (v3API{client}).traces(query{"app", map[string]string{"omptel.run.id": "r"}, window{5, 5}, 1}); len(traces) != 1 || err != nil {
		t.Errorf("found %d traces: %v", len(traces), err)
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
