package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificates names the PEM files of one receiver. No other receiver accepts them.
type Certificates struct {
	Authority, Client, ClientKey string

	dir            string
	server, client tls.Certificate
}

func makeCertificates() (Certificates, error) {
	dir, dirErr := os.MkdirTemp("", "omptel-certificates-")
	server, serverErr := selfSigned("receiver", x509.ExtKeyUsageServerAuth)
	client, clientErr := selfSigned("client", x509.ExtKeyUsageClientAuth)
	key, keyErr := x509.MarshalPKCS8PrivateKey(client.PrivateKey)
	c := Certificates{
		Authority: filepath.Join(dir, "authority.pem"),
		Client:    filepath.Join(dir, "client.pem"),
		ClientKey: filepath.Join(dir, "client-key.pem"),
		dir:       dir, server: server, client: client,
	}
	if err := errors.Join(dirErr, serverErr, clientErr, keyErr); err != nil {
		return c, err
	}
	write := func(path, kind string, der []byte) error {
		return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	return c, errors.Join(
		write(c.Authority, "CERTIFICATE", server.Leaf.Raw),
		write(c.Client, "CERTIFICATE", client.Leaf.Raw),
		write(c.ClientKey, "PRIVATE KEY", key))
}

func selfSigned(name string, usage x509.ExtKeyUsage) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{usage},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func (c Certificates) serverConfig(mutual bool) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{c.server}}
	if mutual {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(c.client.Leaf)
	}
	return config
}

func (c Certificates) remove() {
	if c.dir != "" {
		_ = os.RemoveAll(c.dir)
	}
}
