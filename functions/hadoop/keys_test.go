package hadoop

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func fields(t *testing.T, options, separator string) keyFields {
	t.Helper()
	k, err := parseKeyFields(options, []byte(separator))
	if err != nil {
		t.Fatal(err)
	}
	return k
}

// The values are those of Hadoop 3.4.2.
func TestPartitioners(t *testing.T) {
	first := fields(t, "-k1,1", "\t")
	for key, want := range map[string][2]int{"a": {2, 6}, "hello": {5, 0}, "é": {0, 5}, "x\ty": {2, 1}, "": {1, 0}} {
		if got := [2]int{hashPartition([]byte(key), 7), first.partition([]byte(key), 7)}; got != want {
			t.Errorf("%q: got %v, want %v", key, got, want)
		}
	}
}

func TestComparator(t *testing.T) {
	for _, c := range []struct{ options, separator, sorted string }{
		{"-k2,2nr -k1,1", "\t", "b\t10|A\t9|a\t9|e\t1e3|c\t-1.5|d"}, // as Hadoop 3.4.2 sorts them
		{"-n", "\t", "-10|-9|x|0.5|9|10"},
		{"-r", "\t", "b|ab|a|"},
		{"-nr -k 2,2 -k1,1n", ".", "1.20|2.20|0.3"},
		{"-k1.2,1.3 -k1r", "\t", "z|zaaz|aaab|aab|aba"},
		{"-k2", "::", "z|y::a|x::a::b|w::b"},
	} {
		k := fields(t, c.options, c.separator)
		want := strings.Split(c.sorted, "|")
		var encoded [][]byte
		for _, key := range slices.Backward(want) {
			encoded = append(encoded, k.encode(nil, []byte(key)))
		}
		slices.SortStableFunc(encoded, bytes.Compare)
		var got []string
		for _, key := range encoded {
			got = append(got, string(decode(key)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", c.options, got, want)
		}
	}
}

func FuzzKeyFields(f *testing.F) {
	f.Add("-k2.2,3.1nr -k1", "\t", "a\t-1.5\tc")
	f.Add("-k3,1 -n", "", "")
	f.Fuzz(func(t *testing.T, options, separator, key string) {
		k, err := parseKeyFields(options, []byte(separator))
		if err != nil {
			return
		}
		if got := decode(k.encode(nil, []byte(key))); string(got) != key {
			t.Fatalf("got %q", got)
		}
		if p := k.partition([]byte(key), 7); p < 0 || p >= 7 {
			t.Fatalf("partition %d", p)
		}
	})
}

func TestJavaDouble(t *testing.T) {
	for f, want := range map[float64]string{0: "0.0", 3: "3.0", -0.25: "-0.25", 1e7: "1.0E7", 1.5e-4: "1.5E-4", 9999999: "9999999.0"} {
		if got := javaDouble(f); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
