package scalar

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/drover/functions/table/column"
)

func addEncodings(r registry) {
	for _, t := range []column.Kind{tText, tBytes} {
		r.add("md5", of{t}, tText, pure1(func(s string) string { return fmt.Sprintf("%x", md5.Sum([]byte(s))) }))
		r.add("sha1", of{t}, tText, pure1(func(s string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(s))) }))
		r.add("sha256", of{t}, tText, pure1(func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }))
		r.add("hex, to_hex", of{t}, tText, pure1(func(s string) string { return fmt.Sprintf("%X", s) }))
		r.add("base64, to_base64", of{t}, tText, pure1(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }))
	}
	r.add("hex, to_hex", of{tInt}, tText, pure1(func(n int64) string { return fmt.Sprintf("%X", uint64(n)) }))
	r.add("bin, to_binary", of{tInt}, tText, pure1(func(n int64) string { return strconv.FormatUint(uint64(n), 2) }))
	r.add("unhex, from_hex", of{tText}, tBytes, decoding(func(s string) ([]byte, error) {
		return hex.DecodeString(strings.Repeat("0", len(s)%2) + s)
	}))
	r.add("from_base64", of{tText}, tBytes, decoding(base64.StdEncoding.DecodeString))
	r.add("encode", of{tText}, tBytes, batched(relabel))
	r.add("decode", of{tBytes}, tText, decoding(asUTF8))
	r.add("url_encode", of{tText}, tText, pure1(func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }))
	r.add("url_decode", of{tText}, tText, decoding(func(s string) ([]byte, error) { return asUTF8(unescapeURL(s)) }))
}

func decoding(decode func(string) ([]byte, error)) body {
	return checked1(func(f *frame, s string) string {
		decoded, err := decode(s)
		f.check(err)
		return column.Borrow(decoded)
	})
}

func asUTF8(s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return nil, errors.New("the result is not UTF-8")
	}
	return []byte(s), nil
}

// unescapeURL keeps a % that starts no escape, as logs have many.
func unescapeURL(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		out = append(out, c)
	}
	return column.Borrow(out)
}
