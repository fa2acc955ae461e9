package deploy

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
)

func invalid(field, format string, args ...any) error {
	return api.Errorf(api.Invalid, field, format, args...)
}

var functionName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,62}$`) })

func (c *Catalog) checkName(name string) error {
	if !functionName().MatchString(name) {
		return invalid("", "%.100q cannot name a function: use up to 63 letters, digits, - and _, and begin with neither of the last two", name)
	} else if c.Builtins.Find(strings.ToLower(name)) != nil {
		return invalid("", "%s is a built-in function; choose another name", name)
	}
	return nil
}

func checkTrigger(t *api.Trigger) error {
	if t == nil {
		return nil
	}
	at, err := files.Parse(t.Upload)
	switch _, zoneErr := time.LoadLocation(t.Zone); {
	case t.Upload == "" && t.Schedule == "":
		return invalid("trigger", "give upload, schedule or both")
	case zoneErr != nil || t.Zone == "Local":
		return invalid("trigger.zone", "%q is not a time zone such as Europe/Paris", t.Zone)
	case t.Quiet != "" && t.Schedule != "":
		return invalid("trigger.quiet", "is for a trigger without a schedule")
	case t.Poll != "" && (t.Schedule != "" || at.Kind != files.S3):
		return invalid("trigger.poll", "is for an upload to s3:// without a schedule")
	case t.Upload == "":
	case strings.Contains(t.Upload, "${"):
		return invalid("trigger.upload", "takes no parameters; use a wildcard")
	case err != nil || at.Kind != files.DFS && at.Kind != files.S3:
		return invalid("trigger.upload", "%q is not dfs:///PATH or s3://BUCKET/PREFIX", t.Upload)
	case at.IsInternal():
		return invalid("trigger.upload", "%v is Drover's own", at)
	case at.Kind == files.DFS && watched(t.Upload) == "/":
		return invalid("trigger.upload", "%v covers the root of dfs://; name a folder before the first wildcard", at)
	}
	if t.Schedule != "" {
		if _, err := parseSchedule(*t); err != nil {
			return invalid("trigger.schedule", "%v", err)
		}
	}
	return cmp.Or(checkTime("trigger.quiet", t.Quiet, 0), checkTime("trigger.poll", t.Poll, 100*time.Millisecond))
}

func checkTime(field, text string, least time.Duration) error {
	if d, err := time.ParseDuration(text); text != "" && (err != nil || d < least || d > 24*time.Hour) {
		return invalid(field, "%q is not a time from %v to 24h", text, least)
	}
	return nil
}

// timeOr reads a time that has been checked.
func timeOr(text string, usual time.Duration) time.Duration {
	if d, err := time.ParseDuration(text); err == nil {
		return d
	}
	return usual
}

func checkNotify(n *api.Notify) error {
	if n == nil {
		return nil
	}
	if u, err := url.Parse(n.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return invalid("notify.url", "give an http:// or https:// URL") // it may hold a secret
	} else if strings.Contains(n.URL, "${") {
		return invalid("notify.url", "takes no parameters")
	}
	for _, state := range n.When {
		if !slices.Contains([]api.State{api.Succeeded, api.Failed, api.Cancelled}, state) {
			return invalid("notify.when", "%q is not succeeded, failed or cancelled", state)
		}
	}
	return nil
}

// check refuses a definition that could not run, or whose trigger would do what its
// deployer may not. It settles v.Local, and returns what may not work as its author means.
func (c *Catalog) check(ctx context.Context, name string, v *version) (notes []string, err error) {
	e, caller, d := c.Expander(c.NewID()), access.From(ctx), &v.Definition
	typical, err := e.CheckDefinition(ctx, name, v.Number, d, c.Flags())
	if err != nil {
		return nil, err
	}
	if _, err := spec.Relocate(c.Builtins, typical, func(p spec.Mention) (string, error) {
		if !spec.IsLocal(p.Location) || p.Location == files.Stdout && d.Trigger == nil {
			return p.Location, nil
		} else if v.Local = true; c.Local && d.Trigger == nil {
			return p.Location, nil
		}
		return "", invalid(p.Field, "%q is not a dfs:// or s3:// location, and a server does not use local ones", p.Location)
	}); err != nil {
		return nil, err
	}
	if d.Trigger != nil {
		checked, err := e.Check(typical)
		if err == nil {
			_, err = checked.By(caller)
		}
		if err == nil && d.Trigger.Upload != "" {
			err = caller.MayRead(d.Trigger.Upload)
		}
		if err != nil {
			return nil, err
		}
	}
	notes = e.Doubts(d)
	if t := d.Trigger; t != nil && t.Upload != "" && !slices.ContainsFunc(append(typical.Steps, typical.Step), func(s api.Step) bool { return s.Arrivals != "" }) {
		notes = append(notes, "each run reads its whole input; to read only the new files, leave out a step's input, or write FROM input in a query")
	}
	return notes, c.AllowSecrets(ctx, e.SecretsIn(d))
}
