package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"example.com/drover/functions/mr"
)

// Options returns those that name a database, under a name, and its password.
func Options(name string) []mr.Option {
	return []mr.Option{
		{Name: name, Type: mr.String, Required: true, Code: true, Password: CutPassword, Help: "postgres://USER@HOST/DATABASE or mysql://USER@HOST/DATABASE"},
		{Name: "secret", Type: mr.Secret, Help: "the secret that holds the password"},
	}
}

var errAddress = errors.New("write the database as postgres://USER@HOST:PORT/DATABASE or mysql://USER@HOST:PORT/DATABASE")

// CutPassword returns a database's URL without its password, and that. Its errors quote nothing.
// A password that was not escaped is found too.
func CutPassword(address string) (rest, password string, err error) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(address), "jdbc:"), "://")
	scheme = map[string]string{"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}[strings.ToLower(scheme)]
	if scheme == "" {
		return "", "", errAddress
	}
	// An @ in one of these parameters does not end the user's part.
	end := len(rest)
	if at := regexp.MustCompile(`(?i)[?&](user|password)=`).FindStringIndex(rest); at != nil {
		end = at[0]
	}
	if at := strings.LastIndexByte(rest[:end], '@'); at >= 0 {
		user, written, _ := strings.Cut(rest[:at], ":")
		if password, err = url.PathUnescape(written); err != nil {
			password = written
		}
		rest = strings.ReplaceAll(user, "@", "%40") + rest[at:]
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Fragment != "" {
		return "", "", errAddress
	}
	params, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B"))
	if _, set := u.User.Password(); err != nil || set || strings.Contains(u.Path, ";") {
		return "", "", errAddress
	}
	for name := range params {
		if strings.EqualFold(name, "password") {
			password = params.Get(name)
			params.Del(name)
		} else if lower := strings.ToLower(name); strings.Contains(lower, "password") || lower == "pwd" {
			return "", "", errors.New("the only password that a database's URL can have is its user's")
		}
	}
	u.RawQuery = strings.ReplaceAll(params.Encode(), "+", "%20")
	return u.String(), password, nil
}

// connectTimeout ends the wait for a host that does not answer.
const connectTimeout = 15 * time.Second

// Dial connects to the database that one of a task's options names.
func Dial(ctx context.Context, t *mr.Task, option string) (Conn, error) {
	return Open(ctx, t.Options.String(option), t.Secret(t.Options.String("secret")), cmp.Or(t.Timeout, time.Hour)*9/10)
}

// Open connects to a database. A statement there fails once it has waited so long for a lock.
func Open(ctx context.Context, address, password string, lockWait time.Duration) (Conn, error) {
	address, _, err := CutPassword(address)
	if err != nil {
		return nil, mr.Fatal(err)
	}
	open := openMySQL
	if strings.HasPrefix(address, "postgres:") {
		open = openPostgreSQL
	}
	c, err := open(ctx, address, password, lockWait)
	if errors.As(err, new(denial)) && password == "" {
		return nil, fmt.Errorf("cannot connect to %s: %w; give its password with --secret NAME", address, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", address, err)
	}
	return c, nil
}

// A denial is a server's refusal of a user.
type denial struct{ error }
