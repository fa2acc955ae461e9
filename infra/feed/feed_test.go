package feed

import (
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"nats://h/S":                         "nats://h:4222/S  ",
		"KAFKA://a:1,b,[::1]/t.x/":           "kafka://a:1,b:9092,[::1]:9092/t.x  ",
		"nats://token@h/a%40b":               "nats://h:4222/a@b token ",
		"kafka://ann:p/a?s#s@w:o%25rd@h:1/t": "kafka://h:1/t ann p/a?s#s@w:o%rd",

		"events": "", "http://h/S": "", "nats://h": "", "nats:///S": "", "nats://h/a/b": "", "nats://h/a%2Fb": "", "nats://h/a b": "",
		"nats://ann:secret/S": "", "nats://ann:100%@h/S": "", "nats://h/S?password=secret": "", "nats://a:b@h,nats://a:b@i/S": "",
	} {
		a, err := parse(text)
		if got := a.String() + " " + a.user + " " + a.password; want == "" && err != errURL || want != "" && got != want {
			t.Errorf("%s: %q, %v", text, got, err)
		}
	}
}

func FuzzAPasswordIsNeverShown(f *testing.F) {
	f.Add("@x/y", "/#?%@")
	f.Add("", ",kafka://")
	f.Fuzz(func(t *testing.T, before, after string) {
		a, err := parse("kafka://ann:" + before + "QZJ7" + after + "@host/topic")
		if err != nil && err != errURL || err == nil && a.String() != "kafka://host:9092/topic" || strings.Contains(a.String(), "QZJ7") {
			t.Errorf("%v, %v", a, err)
		}
	})
}
