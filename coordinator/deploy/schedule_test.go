package deploy

import (
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
)

func TestTicksWhereClocksChange(t *testing.T) {
	const layout = "2006-01-02T15:04Z07:00"
	for _, c := range []struct{ zone, schedule, from, want string }{
		{"Europe/Paris", "30 2 * * *", "2030-03-30T00:00Z", "30 02:30+01, 31 03:00+02, 01 02:30+02"},
		{"Europe/Paris", "0,30 2,3 * * *", "2030-03-31T00:00Z", "31 03:00+02, 31 03:30+02, 01 02:00+02"},
		{"Europe/Paris", "30 2 * * *", "2030-10-26T00:00Z", "26 02:30+02, 27 02:30+02, 28 02:30+01"},
		{"Europe/Paris", "0 3 * * *", "2030-10-26T02:00Z", "27 03:00+01, 28 03:00+01"},
		{"Europe/Paris", "30 * * * *", "2030-03-31T00:00Z", "31 01:30+01, 31 03:30+02"},
		{"Europe/Paris", "30 * * * *", "2030-10-27T00:00Z", "27 02:30+02, 27 02:30+01, 27 03:30+01"},
		{"Europe/Paris", "@every 1h", "2030-10-26T23:30Z", "27 02:30+02, 27 02:30+01"},
		{"America/Santiago", "@daily", "2030-09-06T12:00Z", "07 00:00-04, 08 01:00-03, 09 00:00-03"}, // it skips midnight
		{"Australia/Lord_Howe", "45 1 * * *", "2030-04-06T00:00Z", "07 01:45+11, 08 01:45+10"},       // by half an hour
		{"America/New_York", "0 0 29 2 *", "2097-01-01T00:00Z", "29 00:00-05"},                       // eight years on
		{"", "0 0 13 * FRI", "2030-01-10T00:00Z", "11 00:00+00, 13 00:00+00, 18 00:00+00"},
	} {
		s, err := parseSchedule(api.Trigger{Schedule: c.schedule, Zone: c.zone})
		at, _ := time.Parse(layout, c.from)
		if err != nil {
			t.Fatal(err)
		}
		var ticks []string
		first := s.next(at)
		for range strings.Split(c.want, ",") {
			at = s.next(at)
			ticks = append(ticks, at.Format("02 15:04-07"))
		}
		if got := strings.Join(ticks, ", "); got != c.want {
			t.Errorf("%s in %s: %s, want %s", c.schedule, c.zone, got, c.want)
		}
		if last := s.last(first, s.next(at).Add(-time.Second)); !last.Equal(at) {
			t.Errorf("%s in %s: the last is %v, want %v", c.schedule, c.zone, last, at)
		}
	}
}

func TestTriggersThatAreRefused(t *testing.T) {
	for trigger, says := range map[api.Trigger]string{
		{}:                                         "give upload",
		{Schedule: "0 0 31 2 *"}:                   "never comes",
		{Schedule: "0 25 * * *"}:                   "is not MINUTE",
		{Schedule: "@every 1ms"}:                   "is not MINUTE",
		{Schedule: "TZ=UTC @daily"}:                "as zone",
		{Schedule: "@daily", Zone: "Paris"}:        "not a time zone",
		{Schedule: "@daily", Zone: "Local"}:        "not a time zone",
		{Upload: "inbox"}:                          "is not dfs",
		{Upload: "dfs:///**/*.csv"}:                "covers the root",
		{Upload: "dfs:///a/../.drover/uploads"}:    "Drover's own",
		{Upload: "dfs:///a/${date}"}:               "no parameters",
		{Upload: "dfs:///a", Poll: "1s"}:           "for an upload to s3",
		{Upload: "s3://bucket/a", Poll: "1ms"}:     "from 100ms",
		{Upload: "dfs:///a", Quiet: "two minutes"}: "is not a time",
	} {
		if err := checkTrigger(&trigger); api.KindOf(err) != api.Invalid || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v, want %s", trigger, err, says)
		}
	}
}
