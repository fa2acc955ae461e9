// Package client is the Go client of Drover's HTTP API.
//
// A server that cannot be reached at first is an error at once. Once one has
// been reached, even a standby, calls ride through restarts and takeovers.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"example.com/drover/coordinator/api"
)

// Config says how to reach a service.
type Config struct {
	// URL is http[s]://HOST:PORT, several of those separated by commas, or
	// unix:///PATH.
	URL   string
	Token string

	// CAFile holds PEM certificates to trust beside the system's.
	CAFile string

	// Patience is how long a call waits for a coordinator to come back; two
	// minutes by default. The owner of a unix socket never comes back.
	Patience time.Duration

	// Waiting, if set, is called when a call begins to wait, with the reason, and
	// again when it learns a fuller one.
	Waiting func(error)
}

// A Client is safe for concurrent use.
type Client struct {
	cfg     Config
	http    *http.Client
	servers []string

	// A server that leaves a request open for probeEvery must answer a health
	// check within probeLimit.
	probeEvery, probeLimit time.Duration

	current   atomic.Int64 // the server that last took a request
	connected atomic.Bool  // some server has answered

	channels channels
	gets     sharing[string, api.Row]
	writes   sharing[[]byte, struct{}]
}

// New checks the settings. It does not connect.
func New(cfg Config) (*Client, error) {
	cfg.Patience = cmp.Or(cfg.Patience, 2*time.Minute)
	dialer := &net.Dialer{Timeout: 5 * time.Second}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
	c := &Client{cfg: cfg, http: &http.Client{Transport: transport}, probeEvery: 2 * time.Second, probeLimit: 5 * time.Second}
	c.gets.atOnce, c.writes.atOnce = getsAtOnce, writesAtOnce
	if path, ok := strings.CutPrefix(cfg.URL, "unix://"); ok {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", path)
		}
		c.servers, c.cfg.Patience = []string{"http://localhost"}, 0
		return c, nil
	}
	for address := range strings.SplitSeq(cfg.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		// The address is not quoted back: it may hold a token, as a sign-in link does.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
			return nil, errors.New("DROVER_URL must be http://HOST:PORT or https://HOST:PORT, or several of those separated by commas")
		}
		c.servers = append(c.servers, strings.TrimRight(u.String(), "/"))
	}
	if cfg.CAFile != "" {
		roots, err := loadRoots(cfg.CAFile)
		if err != nil {
			return nil, fmt.Errorf("loading the certificate authority: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return c, nil
}

func loadRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }
