package store_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store"
)

func TestParse(t *testing.T) {
	sites, err := store.Parse(" http://k:s@127.0.0.1:1/one?host=h1&rack=r1,\n https://k:s,/@?%zz@127.0.0.1:2/two?host=h1&name=second&public=http://127.0.0.1:3 ," +
		"file:///a,b?host=h3,http://k:s@127.0.0.1:4/four,")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range sites {
		got = append(got, s.Name+" "+s.Host+" "+s.Rack)
	}
	if want := `["h1 h1 r1" "second h1 " "h3 h3 " "127.0.0.1:4/four 127.0.0.1 "]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q", got)
	}
	url, err := sites[1].Store.(object.Presigner).Presign(t.Context(), http.MethodGet, "a", time.Minute)
	if err != nil || !strings.HasPrefix(url, "http://127.0.0.1:3/two/a?") {
		t.Errorf("presigned %s, %v", url, err)
	}
}

func TestParseErrorsHoldNoSecret(t *testing.T) {
	for setting, want := range map[string]string{
		"k:hush@a/bucket":                                      "store 1: unknown kind",
		"file:///a,s3://k:hush@a/bucket":                       "store 2: unknown kind",
		"http://k:hush/bucket":                                 "no KEY:SECRET",
		"http://hush@a/bucket":                                 "no KEY:SECRET",
		"http://k:hush@a":                                      "malformed",
		"http://k:hu@sh:hush/bucket":                           "malformed",
		"file://relative/hush":                                 "malformed",
		"file:///a,k:hush@b/bucket":                            "malformed",
		"http://k:hush@a/Bad_Bucket":                           "Bucket name",
		"http://k:hush@a/bucket?hush=1":                        "only host=",
		"http://k:hush@a/bucket?public=b:9000":                 "public= must be",
		"file:///a?host=h,file:///b?host=h":                    `both named "h"`,
		"http://k:hush@a/one?host=1,http://k:s@a/one/?host=h2": "the same place",
	} {
		if _, err := store.Parse(setting); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
