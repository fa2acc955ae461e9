package mask

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestHides(t *testing.T) {
	const key = "-----BEGIN KEY-----\nMIIBVgIBADAN\n}\n-----END KEY-----"
	m := New([]string{`p@ss 'wo"rd<`, key, "abab", "babc", "é"})
	for text, want := range map[string]string{
		"nothing here":                       "nothing here",
		`is p@ss 'wo"rd<.`:                   "is ***.",
		`+ curl 'p@ss '\''wo"rd<'`:           "+ curl '***'",
		`bad "p@ss 'wo\"rd<"`:                `bad "***"`,
		`{"a":"p@ss 'wo\"rd\u003c"}`:         `{"a":"***"}`,
		"?a=p%40ss+%27wo%22rd%3C&b":          "?a=***&b",
		"db://u:p%40ss%20%27wo%22rd%3C@host": "db://u:***@host",
		key + "\n}":                          "***\n}",
		"> MIIBVgIBADAN\r\n":                 "> ***\r\n",
		"xabababcx abababab":                 "x***x ***",
		"café":                               "caf***",
	} {
		if got := m.String(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		header := base64.StdEncoding.EncodeToString([]byte(user + "a-long-password"))
		if got := New([]string{"a-long-password"}).String(header); len(strings.ReplaceAll(got, Stars, "")) > len(header)-16 {
			t.Errorf("%s is shown as %s", header, got)
		}
	}
	if New(nil).String("a") != "a" || New([]string{" \n"}) != nil {
		t.Error("no secret hides something")
	}
}

func TestWritesMayCutAnywhere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "aab\n"[r.IntN(4)]
		}
		return string(text)
	}
	for range 3000 {
		secrets, text := []string{"a" + word(r.IntN(6)) + "b", "b" + word(2+r.IntN(9)) + "a"}, word(r.IntN(80))+"."
		m := New(secrets)
		var out bytes.Buffer
		w := m.Writer(&out)
		for rest := text; rest != ""; {
			n := min(r.IntN(7), len(rest))
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		_ = w.Flush()
		if got := out.String(); got != m.String(text) || strings.Contains(got, secrets[0]) || strings.Contains(got, secrets[1]) {
			t.Fatalf("with %q, %q is written as %q, and whole as %q", secrets, text, got, m.String(text))
		}
	}
}

func TestTheEndOfAStream(t *testing.T) {
	for text, want := range map[string]string{"got hunter2-hun": "got ***", "got hunt": "got ***", "oh": "oh", "hunter2-hunter": "***"} {
		var out bytes.Buffer
		w := New([]string{"hunter2-hunter"}).Writer(&out)
		_, _ = w.Write([]byte(text))
		if _ = w.Flush(); out.String() != want {
			t.Errorf("%q is shown as %q, want %q", text, out.String(), want)
		}
	}
}
