package scalar

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"example.com/drover/functions/table/column"
)

// addText registers the functions of text. Positions and lengths count characters, from 1.
func addText(r registry) {
	const length = "length, len, char_length, character_length"
	size := pure1(func(s string) int64 { return int64(len(s)) })
	r.add(length, of{tText}, tInt, pure1(runes))
	r.add("strlen, octet_length", of{tText}, tInt, size)
	r.add("octet_length", of{tBytes}, tInt, size)
	r.add("bit_length", of{tText}, tInt, pure1(func(s string) int64 { return 8 * int64(len(s)) }))
	r.add("lower, lcase", of{tText}, tText, pure1(strings.ToLower))
	r.add("upper, ucase", of{tText}, tText, pure1(strings.ToUpper))
	r.add("initcap", of{tText}, tText, pure1(capitalize))
	r.add("strip_accents", of{tText}, tText, pure1(stripAccents))
	r.add("nfc_normalize", of{tText}, tText, pure1(norm.NFC.String))
	r.add("reverse", of{tText}, tText, pure1(reverse))

	r.add("substring, substr", of{tText, tInt, tInt}, tText, pure3(substring)).optional(intLiteral(math.MaxUint32))
	r.add("left", of{tText, tInt}, tText, pure2(func(s string, n int64) string { return s[:offsetOf(s, n)] }))
	r.add("right", of{tText, tInt}, tText, pure2(func(s string, n int64) string {
		if n == 0 {
			return ""
		}
		return s[offsetOf(s, -max(n, -math.MaxInt64)):]
	}))
	r.add("[], array_extract, list_extract", of{tText, tInt}, tText, pure2(func(s string, i int64) string { return substring(s, i, 1) }))
	r.add("[:], array_slice, list_slice", of{tText, tInt, tInt}, tText, pure3(func(s string, first, last int64) string {
		from, to := sliceBounds(runes(s), first, last)
		return s[offsetOf(s, from):offsetOf(s, to)]
	}))
	isSpace := func(c rune) bool { return unicode.Is(unicode.Zs, c) }
	trimming := func(names string, by func(string, string) string, byFunc func(string, func(rune) bool) string) {
		r.add(names, of{tText}, tText, pure1(func(s string) string { return byFunc(s, isSpace) }))
		r.add(names, of{tText, tText}, tText, pure2(by))
	}
	trimming("trim, btrim", strings.Trim, strings.TrimFunc)
	trimming("ltrim", strings.TrimLeft, strings.TrimLeftFunc)
	trimming("rtrim", strings.TrimRight, strings.TrimRightFunc)
	r.add("lpad", of{tText, tInt, tText}, tText, checked3(pad)).optional(textLiteral(" "))
	r.add("rpad", of{tText, tInt, tText}, tText, checked3(pad)).optional(textLiteral(" "))
	r.add("repeat", of{tText, tInt}, tText, checked2(repeat))
	r.add("replace", of{tText, tText, tText}, tText, checked3(replace).safe())
	r.add("translate", of{tText, tText, tText}, tText, pure3(translate))

	join := checked2(func(f *frame, a, b string) string { return f.keep(append(append(f.buf[:0], a...), b...)) }).safe()
	r.add("||", of{tText, tText}, tText, join)
	r.add("||", of{tBytes, tBytes}, tBytes, join)
	r.add("||", of{tAny, tAny}, tText, body{}).bound(func(call *expr) (*expr, error) { return callAs(tText, "||", call.Args...) })
	r.add("concat", of{tAny, tAny}, tText, general(func(f *frame, args []value) value {
		return joinTexts(f, "", args)
	}).safe().takingNulls()).repeated().bound(bindTexts)
	r.add("concat_ws", of{tAny, tAny, tAny}, tText, general(func(f *frame, args []value) value {
		if args[0].Null {
			return args[0]
		}
		return joinTexts(f, args[0].Text, args[1:])
	}).safe().takingNulls()).repeated().bound(bindTexts)
	r.add("split_part", of{tText, tText, tInt}, tText, pure3(splitPart))
	r.add("string_split, str_split, split, string_to_array", of{tText, tText}, tAny, checked2(func(f *frame, s, separator string) string {
		if s == "" {
			return f.textList([]string{s})
		}
		return f.textList(strings.Split(s, separator))
	}).safe()).giving(column.ListOf(tText.Type()))

	r.add("strpos, instr, position", of{tText, tText}, tInt, pure2(func(s, part string) int64 {
		if at := strings.Index(s, part); at >= 0 {
			return runes(s[:at]) + 1
		}
		return 0
	}))
	r.add("contains", of{tText, tText}, tBool, test2(strings.Contains))
	r.add("starts_with, prefix, ^@", of{tText, tText}, tBool, test2(strings.HasPrefix))
	r.add("ends_with, suffix", of{tText, tText}, tBool, test2(strings.HasSuffix))
	r.add("levenshtein, editdist3", of{tText, tText}, tInt, checked2(editDistance))

	r.add("ascii", of{tText}, tInt, pure1(func(s string) int64 { return max(firstRune(s), 0) }))
	r.add("unicode, ord", of{tText}, tInt, pure1(firstRune))
	r.add("chr", of{tInt}, tText, checked1(func(f *frame, n int64) string {
		if !isInt32(n) || !utf8.ValidRune(rune(n)) {
			f.fail("there is no such character")
		}
		return string(rune(n))
	}))
}

func runes(s string) int64 {
	plain := asciiWords(s)
	return int64(plain + utf8.RuneCountInString(s[plain:]))
}

// asciiWords returns the length of a start of s that is ASCII, looking at whole words only.
func asciiWords(s string) (n int) {
	b, order := column.Lend(s), binary.LittleEndian
	for len(b) >= 32 && (order.Uint64(b)|order.Uint64(b[8:])|order.Uint64(b[16:])|order.Uint64(b[24:]))&0x8080808080808080 == 0 {
		b = b[32:]
	}
	return len(s) - len(b)
}

func firstRune(s string) int64 {
	for _, c := range s {
		return int64(c)
	}
	return -1
}

// offsetOf returns where the first n characters end or, for n < 0, where the last -n start.
func offsetOf(s string, n int64) int {
	if n < 0 {
		for ; n < 0 && s != ""; n++ {
			_, size := utf8.DecodeLastRuneInString(s)
			s = s[:len(s)-size]
		}
		return len(s)
	} else if n >= int64(len(s)) {
		return len(s)
	}
	plain := asciiWords(s[:n])
	for at := range s[plain:] {
		if n--; n < int64(plain) {
			return plain + at
		}
	}
	return len(s)
}

// substring counts a negative start from the end, and a negative length backward.
func substring(s string, start, length int64) string {
	const far = 1 << 60
	from := min(max(start, -far), far) - 1
	if start < 0 {
		from += runes(s) + 1
	}
	to := from + min(max(length, -far), far)
	from, to = max(min(from, to), 0), max(from, to, 0)
	s = s[offsetOf(s, from):]
	return s[:offsetOf(s, to-from)]
}

// sliceBounds turns a first and a last position, which count from the end if negative, into offsets.
func sliceBounds(length, first, last int64) (from, to int64) {
	if first < 0 {
		first += length + 1
	}
	if last < 0 {
		last += length + 1
	}
	from = min(max(first, 1)-1, length)
	return from, min(max(last, from), length)
}

func pad(f *frame, s string, length int64, filler string) string {
	missing := max(length, 0) - runes(s)
	if missing <= 0 {
		return s[:offsetOf(s, max(length, 0))]
	} else if filler == "" {
		f.fail("there is nothing to pad with")
		return ""
	}
	padding := repeat(f, filler, missing/runes(filler)) + filler[:offsetOf(filler, missing%runes(filler))]
	if f.call.Name == "lpad" {
		return padding + s
	}
	return s + padding
}

func repeat(f *frame, s string, n int64) string {
	if n <= 0 || s == "" || !f.grow(n, int64(len(s))) {
		return ""
	}
	return strings.Repeat(s, int(n))
}

func replace(f *frame, s, old, with string) string {
	if old == "" || len(with) > len(old) && !f.grow(int64(strings.Count(s, old)), int64(len(with)-len(old))) {
		return s
	}
	return strings.ReplaceAll(s, old, with)
}

func translate(s, from, to string) string {
	sources, targets := []rune(from), []rune(to)
	return strings.Map(func(c rune) rune {
		if i := slices.Index(sources, c); i >= len(targets) {
			return -1
		} else if i >= 0 {
			return targets[i]
		}
		return c
	}, s)
}

func capitalize(s string) string {
	inWord := false
	return strings.Map(func(c rune) rune {
		was := inWord
		if inWord = unicode.IsLetter(c) || unicode.IsDigit(c); was {
			return unicode.ToLower(c)
		}
		return unicode.ToUpper(c)
	}, s)
}

func stripAccents(s string) string {
	return norm.NFC.String(strings.Map(func(c rune) rune {
		if unicode.IsMark(c) {
			return -1
		}
		return c
	}, norm.NFD.String(s)))
}

// reverse keeps accents after their letters.
func reverse(s string) string {
	out := make([]byte, 0, len(s))
	for at, end := len(s), len(s); at > 0; {
		c, size := utf8.DecodeLastRuneInString(s[:at])
		if at -= size; at == 0 || !unicode.IsMark(c) {
			out, end = append(out, s[at:end]...), at
		}
	}
	return column.Borrow(out)
}

func bindTexts(call *expr) (_ *expr, err error) {
	if call.Name == "concat" && slices.ContainsFunc(call.Args, func(e *expr) bool { return e.Type.Kind == tList }) {
		return Call("list_concat", call.Args...)
	}
	call.Args, err = castAll(call.Args, tText.Type())
	return call, err
}

// joinTexts leaves out NULLs.
func joinTexts(f *frame, separator string, texts []value) value {
	if !f.grow(int64(len(texts)), int64(len(separator))) {
		return value{}
	}
	out, before := f.buf[:0], ""
	for _, v := range texts {
		if !v.Null {
			out, before = append(append(out, before...), v.Text...), separator
		}
	}
	return value{Text: f.keep(out)}
}

// splitPart counts a negative position from the end.
func splitPart(s, separator string, position int64) string {
	if position < 0 {
		position += int64(strings.Count(s, separator)) + 2*bit(separator != "")
	}
	for part := range strings.SplitSeq(s, separator) {
		if position--; position == 0 {
			return part
		}
	}
	return ""
}

func (f *frame) textList(texts []string) string {
	packed := f.buf[:0]
	for _, text := range texts {
		packed = column.Pack(packed, tText.Type(), value{Text: text})
	}
	return f.keep(packed)
}

func editDistance(f *frame, a, b string) int64 {
	const most = math.MaxUint16 - 1 // the library counts in 16 bits
	if max(len(a), len(b)) > most {
		f.fail("a text is longer than 65,534 bytes")
		return 0
	}
	return int64(levenshtein.ComputeDistance(a, b))
}
