package tokens

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

const (
	maxPrefixes = 1000
	day         = 24 * time.Hour
	maxDays     = 36500
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// check returns the record of a grant, without its secrets.
func check(grant api.Grant, now time.Time) (r *record, err error) {
	switch name := strings.ToLower(grant.Name); {
	case !validName.MatchString(grant.Name):
		return nil, api.Errorf(api.Invalid, "name", "%q is not up to 64 letters, digits and . _ @ -, with a letter or digit first", grant.Name)
	case name == api.AdminName, name == api.ReaderName:
		return nil, api.Errorf(api.Invalid, "name", "%s is the name of one of the server's own tokens", name)
	}
	r = &record{Name: grant.Name, Code: grant.Code, Created: now}
	if r.Read, err = prefixes("read", grant.Read); err != nil {
		return nil, err
	}
	if r.Write, err = prefixes("write", grant.Write); err != nil {
		return nil, err
	}
	if grant.Expires != "" {
		life := lifeOf(grant.Expires)
		if life <= 0 {
			return nil, api.Errorf(api.Invalid, "expires", "%q is not a time such as 12h or 90d", grant.Expires)
		}
		r.Expires = now.Add(life)
	}
	return r, nil
}

func prefixes(field string, given []string) (list []string, err error) {
	if len(given) > maxPrefixes {
		return nil, api.Errorf(api.Invalid, field, "more than %d prefixes; name a folder that holds them", maxPrefixes)
	}
	for _, one := range given {
		if one, err = access.Prefix(one); err != nil {
			return nil, api.Errorf(api.Invalid, field, "%v", err)
		}
		if !slices.Contains(list, one) {
			list = append(list, one)
		}
	}
	return list, nil
}

// lifeOf reads a duration, or whole days. It returns 0 for anything else.
func lifeOf(text string) time.Duration {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.Atoi(number); err == nil && days > 0 && days <= maxDays {
			return time.Duration(days) * day
		}
	}
	life, _ := time.ParseDuration(text)
	return life
}
