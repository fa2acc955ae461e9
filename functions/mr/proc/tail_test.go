package proc

import "testing"

func TestSummaryKeepsThePythonScriptsLine(t *testing.T) {
	const (
		begin   = "Traceback (most recent call last):\n"
		outer   = "  File \"/work/task/map.py\", line 9, in <module>\n    main()\n"
		inner   = "  File \"/work/task/map.py\", line 4, in main\n    row = json.loads(line)\n          ^^^^^^^^^^^^^^^^\n"
		library = "  File \"/usr/lib/python3.11/json/__init__.py\", line 346, in loads\n    return decode(s)\n"
		kept    = `File "map.py", line 4: row = json.loads(line)`
	)
	for text, want := range map[string]string{
		begin + outer + inner + library + "ValueError: no\n":                       kept + " | ValueError: no",
		begin + inner + "ValueError: a\nb\nc\nd\ne\nf\n":                           kept + " | c | d | e | f",
		begin + library + "ValueError: no\n":                                       `File "__init__.py", line 346: return decode(s) | ValueError: no`,
		begin + "  File \"<string>\", line 1, in <module>\n" + library + "Oops\n":  `File "<string>", line 1 | Oops`,
		"  File \"map.py\", line 2\n    if x\n        ^\nSyntaxError: expected\n":  `File "map.py", line 2: if x | SyntaxError: expected`,
		begin + inner + "KeyError\n\nDuring it:\n\n" + begin + outer + "OSError\n": kept + ` | KeyError | During it: | File "map.py", line 9: main() | OSError`,
	} {
		var tail Tail
		_, _ = tail.Write([]byte(text))
		if got := tail.Summary(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
