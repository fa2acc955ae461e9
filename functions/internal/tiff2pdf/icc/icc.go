// Package icc makes the ICC profiles that PDF/A needs for colours that come
// without one, and checks those that scans bring.
package icc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const headerSize = 128

// Check returns the profile at the start of data, or says why PDF/A-2 cannot
// use it for pixels of so many colours.
func Check(data []byte, colours int) ([]byte, error) {
	errDamaged := errors.New("it is damaged")
	if len(data) < headerSize+4 || string(data[36:40]) != "acsp" {
		return nil, errDamaged
	}
	number := func(at int) int { return int(binary.BigEndian.Uint32(data[at:])) }
	size, count := number(0), number(headerSize)
	if size > len(data) || headerSize+4+12*count > size {
		return nil, errDamaged
	}
	var tags []string
	for at := headerSize + 4; len(tags) < count; at += 12 {
		if number(at+4)+number(at+8) > size {
			return nil, errDamaged
		}
		tags = append(tags, string(data[at:at+4]))
	}
	class, space := string(data[12:16]), strings.TrimSpace(string(data[16:20]))
	switch want := map[int]string{1: "GRAY", 3: "RGB", 4: "CMYK"}[colours]; {
	case space != want:
		return nil, fmt.Errorf("it is for %q and the image is %s", space, want)
	case data[8] < 2 || data[8] > 4:
		return nil, fmt.Errorf("PDF/A does not allow version %d", data[8])
	case !slices.Contains([]string{"scnr", "mntr", "prtr", "spac"}, class):
		return nil, fmt.Errorf("PDF/A does not allow class %q", class)
	case !slices.ContainsFunc(tags, func(t string) bool { return t == "A2B0" || t == "rTRC" || t == "kTRC" }):
		return nil, errDamaged
	}
	return data[:size], nil
}
