package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Collector says how to reach an OTLP receiver.
type Collector struct {
	// Protocol is "grpc", "http/protobuf" or "http/json".
	Protocol string
	// Endpoint is a gRPC target, or the whole URL for HTTP. It holds no password.
	Endpoint string
	// TLS is nil for plaintext.
	TLS     *tls.Config
	Headers map[string]string
	// Host replaces the endpoint's in each request.
	Host string
	Gzip bool
	// Timeout bounds one request. Zero means no bound.
	Timeout time.Duration
}

const protocolGRPC = "grpc"

// signal is a kind of data that has a connection of its own.
type signal struct {
	// prefix begins its own variables, and path ends its URL.
	prefix, path string
	// timeout names the SDK's bound on an export.
	timeout string
}

var (
	traces  = signal{"OTEL_EXPORTER_OTLP_TRACES_", "/v1/traces", "OTEL_BSP_EXPORT_TIMEOUT"}
	metrics = signal{"OTEL_EXPORTER_OTLP_METRICS_", "/v1/metrics", "OTEL_METRIC_EXPORT_TIMEOUT"}
)

func (s signal) endpoint() string { return s.prefix + "ENDPOINT" }

// LoadCollector reads only the collector's settings. An endpoint that is not empty is the
// value of --endpoint, and replaces the environment's. The result is nil if the endpoint or a
// certificate is bad.
func LoadCollector(endpoint string) (*Collector, []string) {
	e := &environment{}
	name := "--endpoint"
	if endpoint = strings.TrimSpace(endpoint); endpoint == "" {
		name, endpoint = firstSet(traces.otlp("ENDPOINT")...)
	}
	collector := e.collector(traces, name, endpoint)
	return collector, e.problems
}

// otlp gives the two variables of an exporter setting, the one that prevails first.
func (s signal) otlp(setting string) []string {
	return []string{s.prefix + setting, "OTEL_EXPORTER_OTLP_" + setting}
}

// collector returns nil rather than send elsewhere, or less safely, than was asked.
func (e *environment) collector(s signal, name, endpoint string) *Collector {
	c := &Collector{
		Protocol: read(e, oneOf(protocolGRPC, "http/protobuf", "http/json"), protocolGRPC, s.otlp("PROTOCOL")...),
		Gzip:     read(e, oneOf("gzip", "none"), "none", s.otlp("COMPRESSION")...) == "gzip",
		Timeout:  read(e, milliseconds(), "10000", s.otlp("TIMEOUT")...),
		Headers:  e.headers(s),
	}
	c.Host = c.Headers["host"]
	delete(c.Headers, "host")
	if limit := read(e, milliseconds(), "", s.timeout); limit > 0 && (c.Timeout == 0 || limit < c.Timeout) {
		c.Timeout = limit
	}
	insecure := read(e, oneOf("true", "false"), "", s.otlp("INSECURE")...) == "true"
	certificates, err := e.certificates(s)
	if err != nil {
		e.problem("%v, so nothing is sent: it accepts the path of a PEM file", err)
		return nil
	}
	hasCertificates := certificates.RootCAs != nil || len(certificates.Certificates) > 0

	port := "4318"
	if c.Protocol == protocolGRPC {
		port = "4317"
	}
	isDefault := endpoint == ""
	endpoint = cmp.Or(endpoint, scheme(hasCertificates)+"localhost:"+port)
	var secure bool
	if c.Protocol == protocolGRPC && strings.HasPrefix(endpoint, "unix:/") {
		c.Endpoint, secure = endpoint, hasCertificates
	} else {
		address := parseEndpoint(endpoint, c.Protocol, insecure)
		if address == nil {
			e.problem("%s=%s is not valid, so nothing is sent: it accepts a URL such as http://collector:%s or https://collector:%[3]s",
				name, quote(maskURL(endpoint)), port)
			return nil
		}
		c.aimAt(address, s.path, name == s.endpoint())
		secure = address.Scheme == "https"
		if name != s.endpoint() && strings.HasSuffix(c.Endpoint, s.path+s.path) {
			e.problem("%s=%s already ends in %s, which is added to it again: leave that out, or use %s",
				name, quote(maskURL(endpoint)), s.path, s.endpoint())
		}
	}
	if hasCertificates && !secure {
		e.problem("%s=%s is plaintext but a certificate is set, so nothing is sent: use https://, or unset the certificate",
			name, quote(maskURL(endpoint)))
		return nil
	}
	if secure {
		c.TLS = certificates
	}
	e.record(name, maskURL(endpoint), isDefault)
	return c
}

func scheme(secure bool) string {
	if secure {
		return "https://"
	}
	return "http://"
}

// parseEndpoint returns an http or https URL, or nil.
func parseEndpoint(text, protocol string, insecure bool) *url.URL {
	// gRPC also takes host:port, which means TLS unless OTEL_EXPORTER_OTLP_INSECURE is true.
	target := strings.TrimPrefix(text, "dns:///")
	if _, port, err := net.SplitHostPort(target); protocol == protocolGRPC && err == nil && validPort(port) && !strings.Contains(target, "/") {
		text = scheme(!insecure) + target
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" ||
		address.RawQuery != "" || address.Fragment != "" || strings.Contains(address.Path, "@") ||
		strings.HasSuffix(address.Host, ":") || address.Port() != "" && !validPort(address.Port()) {
		return nil
	}
	return address
}

func validPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// aimAt sets the endpoint. An exact URL is used as it is; any other is a base for the path.
func (c *Collector) aimAt(address *url.URL, path string, exact bool) {
	if user := address.User; user != nil && c.Headers["authorization"] == "" {
		password, _ := user.Password()
		c.Headers["authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	address.User = nil
	switch {
	case c.Protocol != protocolGRPC && exact:
		c.Endpoint = address.String()
	case c.Protocol != protocolGRPC:
		c.Endpoint = strings.TrimSuffix(address.String(), "/") + path
	default:
		c.Endpoint = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
	}
}

// maskURL hides the user, password and query of what may not even parse as a URL.
func maskURL(text string) string {
	if at := strings.LastIndex(text, "@"); at >= 0 {
		scheme, _, found := strings.Cut(text[:at], "://")
		if text = "***" + text[at:]; found {
			text = scheme + "://" + text
		}
	}
	if base, _, found := strings.Cut(text, "?"); found {
		return base + "?***"
	}
	return text
}

// headers has lower-case keys. It names a bad entry by its position, since any part may be secret.
func (e *environment) headers(s signal) map[string]string {
	name, text := firstSet(s.otlp("HEADERS")...)
	headers := map[string]string{}
	var bad []string
	for i, item := range listItems(text) {
		key, value, ok := cutPair(item)
		key = strings.ToLower(key)
		if !ok || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" ||
			strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			bad = append(bad, strconv.Itoa(i+1))
			continue
		}
		headers[key] = value
	}
	if len(bad) > 0 {
		e.problem("%s: entry %s is ignored: it accepts name=value pairs joined by commas, in percent-encoded ASCII",
			name, strings.Join(bad, ", "))
	}
	if len(headers) > 0 {
		e.record(name, strings.Join(slices.Sorted(maps.Keys(headers)), "=***,")+"=***", false)
	}
	return headers
}

func (e *environment) certificates(s signal) (*tls.Config, error) {
	authorityName, authority, authorityErr := e.readPEM(s, "CERTIFICATE")
	certificateName, certificate, certificateErr := e.readPEM(s, "CLIENT_CERTIFICATE")
	keyName, key, keyErr := e.readPEM(s, "CLIENT_KEY")
	if err := cmp.Or(authorityErr, certificateErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s=%s holds no certificate", authorityName, quote(getenv(authorityName)))
		}
	}
	if (certificate == nil) != (key == nil) {
		return nil, fmt.Errorf("only one of %s and %s is set", certificateName, keyName)
	} else if key != nil {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a pair (%w)", certificateName, keyName, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// readPEM gives nil only if the setting is not set, or with an error.
func (e *environment) readPEM(s signal, setting string) (name string, pem []byte, err error) {
	name, path := firstSet(s.otlp(setting)...)
	if path == "" {
		return name, nil, nil
	} else if strings.Contains(path, "-----BEGIN") {
		return name, nil, fmt.Errorf("%s holds PEM text", name)
	}
	if pem, err = os.ReadFile(absolute(path)); err != nil {
		return name, nil, fmt.Errorf("%s=%s cannot be read (%w)", name, quote(path), errors.Unwrap(err))
	}
	e.record(name, path, false)
	return name, pem, nil
}
