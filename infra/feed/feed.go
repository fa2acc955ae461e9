// Package feed has the brokers that an ingest reads: JetStream and Kafka. It only
// reads, and leaves no position with them.
package feed

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"example.com/drover/blocks/ingest"
)

const (
	// callTimeout bounds a request to a broker.
	callTimeout = 10 * time.Second
	// surveyInterval is the time between questions that show whether a quiet broker is still there.
	surveyInterval = 2 * time.Second
)

// Options say how to reach a broker. All may be left out.
type Options struct {
	Password string // or a token for NATS, if the URL has none
	Creds    string // a NATS credentials file
	SASL     string // Kafka's mechanism
	// TLS is implied by the files: certificates to trust, and this client's.
	TLS           bool
	CA, Cert, Key string
	// UntilEnd ends the source at what it held when it was first reached.
	UntilEnd bool
}

// An address is a source's URL, taken apart. Only the hosts and the name may be shown.
type address struct {
	scheme, name   string
	hosts          []string
	user, password string
}

func (a address) String() string { return a.scheme + "://" + strings.Join(a.hosts, ",") + "/" + a.name }

// errURL never quotes the URL: in a malformed one, any part may be the password.
var errURL = errors.New("the source is not -, nats://[USER:PASSWORD@]HOST[:PORT]/STREAM or kafka://[USER:PASSWORD@]HOST[:PORT]/TOPIC; " +
	"separate several hosts with commas, and write % in a password as %25")

func parse(text string) (a address, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	a.scheme = strings.ToLower(scheme)
	port := map[string]string{"nats": "4222", "kafka": "9092"}[a.scheme]
	if port == "" || strings.Contains(rest, "://") {
		return address{}, errURL
	}
	if i := strings.LastIndexByte(rest, '@'); i >= 0 {
		user, password, _ := strings.Cut(rest[:i], ":")
		var bad error
		a.user, bad = url.PathUnescape(user)
		if a.password, err = url.PathUnescape(password); err != nil || bad != nil {
			return address{}, errURL
		}
		rest = rest[i+1:]
	}
	hosts, name, _ := strings.Cut(rest, "/")
	a.name, err = url.PathUnescape(strings.TrimSuffix(name, "/"))
	if err != nil || strings.ContainsAny(name, "?#") || !regexp.MustCompile(`^[^\pC\pZ/\\*>]{1,249}$`).MatchString(a.name) {
		return address{}, errURL
	}
	hostPort := regexp.MustCompile(`^(?:([\w.-]+)|\[([[:xdigit:]:.]+)\])(?::(\d{1,5}))?$`)
	for host := range strings.SplitSeq(hosts, ",") {
		m := hostPort.FindStringSubmatch(host)
		if m == nil {
			return address{}, errURL
		}
		a.hosts = append(a.hosts, net.JoinHostPort(m[1]+m[2], cmp.Or(m[3], port)))
	}
	return a, nil
}

// New returns the source at a URL. It connects when it is first polled.
func New(source string, o Options) (ingest.Source, error) {
	a, err := parse(source)
	if err != nil {
		return nil, err
	}
	a.password = cmp.Or(a.password, o.Password)
	secure, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	if a.scheme == "nats" {
		return newStream(a, o, secure)
	}
	return newTopic(a, o, secure)
}

// tlsConfig returns nil if TLS is not asked for.
func (o Options) tlsConfig() (*tls.Config, error) {
	if !o.TLS && o.CA+o.Cert+o.Key == "" {
		return nil, nil
	}
	config := new(tls.Config)
	if o.CA != "" {
		pem, err := os.ReadFile(o.CA)
		if err != nil {
			return nil, fmt.Errorf("--ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--ca: %s holds no certificate", o.CA)
		}
	}
	if o.Cert+o.Key != "" {
		pair, err := tls.LoadX509KeyPair(o.Cert, cmp.Or(o.Key, o.Cert))
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// away is the error of a broker that may answer later.
func (a address) away(err error) error { return ingest.Away(fmt.Errorf("%v: %w", a, err)) }
