package icc

import (
	"encoding/binary"
	"math"
)

// Colours in XYZ, adapted to the D50 light under which profiles connect.
var (
	d50       = [3]float64{0.9642, 1, 0.8249}
	primaries = [3][3]float64{{0.43607, 0.22249, 0.01392}, {0.38515, 0.71687, 0.09708}, {0.14307, 0.06061, 0.71410}}
)

// SRGB returns a profile for the colours of IEC 61966-2-1.
func SRGB() []byte {
	const points = 128
	curve := binary.BigEndian.AppendUint32(typed("curv"), points)
	for i := range points {
		curve = appendFraction(curve, linear(float64(i)/(points-1)))
	}
	return profile("mntr", "RGB ", "XYZ ", "sRGB",
		tag{[]string{"rXYZ"}, appendFixed(typed("XYZ "), primaries[0][:]...)},
		tag{[]string{"gXYZ"}, appendFixed(typed("XYZ "), primaries[1][:]...)},
		tag{[]string{"bXYZ"}, appendFixed(typed("XYZ "), primaries[2][:]...)},
		tag{[]string{"rTRC", "gTRC", "bTRC"}, curve})
}

// overprints has the look, in sRGB, of solid process inks on white paper. Bits
// 0 to 2 of the index stand for cyan, magenta and yellow.
var overprints = [8][3]float64{
	{255, 255, 255}, {0, 174, 239}, {236, 0, 140}, {46, 49, 146},
	{255, 242, 0}, {0, 166, 81}, {237, 28, 36}, {54, 54, 57},
}

// CMYK returns a profile for ordinary process inks. It mixes the solid inks by
// the area that each covers, and describes no particular press.
func CMYK() []byte {
	const grid = 5
	ramp := []byte{0, 0, 0xff, 0xff}
	table := appendFixed(append(typed("mft2"), 4, 3, grid, 0), 1, 0, 0, 0, 1, 0, 0, 0, 1)
	table = append(table, 0, 2, 0, 2) // points in each input and output curve
	for range 4 {
		table = append(table, ramp...)
	}
	for i := range grid * grid * grid * grid {
		var ink [4]float64
		for k, rest := 3, i; k >= 0; k, rest = k-1, rest/grid {
			ink[k] = float64(rest%grid) / (grid - 1)
		}
		l, a, b := lab(mix(ink))
		table = appendFraction(table, l/100*0xff00/0xffff)
		table = appendFraction(table, (a+128)*256/0xffff)
		table = appendFraction(table, (b+128)*256/0xffff)
	}
	for range 3 {
		table = append(table, ramp...)
	}
	return profile("scnr", "CMYK", "Lab ", "Generic process inks", tag{[]string{"A2B0"}, table})
}

// mix returns the sRGB look of the inks, from 0 to 1.
func mix(ink [4]float64) (rgb [3]float64) {
	for index, solid := range overprints {
		area := 1 - 0.87*ink[3]
		for k, cover := range ink[:3] {
			if index>>k&1 == 0 {
				cover = 1 - cover
			}
			area *= cover
		}
		for k := range rgb {
			rgb[k] += area * solid[k] / 255
		}
	}
	return rgb
}

func lab(rgb [3]float64) (l, a, b float64) {
	var f [3]float64
	for k := range f {
		var v float64
		for i, primary := range primaries {
			v += linear(rgb[i]) * primary[k] / d50[k]
		}
		if f[k] = math.Cbrt(v); v < 216.0/24389 {
			f[k] = (v*24389/27 + 16) / 116
		}
	}
	return 116*f[1] - 16, 500 * (f[0] - f[1]), 200 * (f[1] - f[2])
}

// linear undoes sRGB's transfer curve.
func linear(v float64) float64 {
	if v <= 0.04045 {
		return v / 12.92
	}
	return math.Pow((v+0.055)/1.055, 2.4)
}

// A tag is data that a profile lists under one or more names.
type tag struct {
	names []string
	data  []byte
}

// profile lays out a version 2.1 profile.
func profile(class, space, connection, description string, tags ...tag) []byte {
	desc := binary.BigEndian.AppendUint32(typed("desc"), uint32(len(description)+1))
	desc = append(append(desc, description...), make([]byte, 1+8+3+67)...) // no Unicode or Macintosh text
	tags = append(tags,
		tag{[]string{"desc"}, desc},
		tag{[]string{"cprt"}, append(typed("text"), "No copyright\x00"...)},
		tag{[]string{"wtpt"}, appendFixed(typed("XYZ "), d50[:]...)})
	count := 0
	for _, t := range tags {
		count += len(t.names)
	}
	b := make([]byte, headerSize)
	copy(b[8:], "\x02\x10\x00\x00"+class+space+connection)
	copy(b[24:], "\x07\xd0\x00\x01\x00\x01") // a fixed date, 2000-01-01, keeps output the same
	copy(b[36:], "acsp")
	copy(b[68:], appendFixed(nil, d50[:]...))
	b = binary.BigEndian.AppendUint32(b, uint32(count))
	var data []byte
	for _, t := range tags {
		for _, name := range t.names {
			b = binary.BigEndian.AppendUint32(append(b, name...), uint32(headerSize+4+12*count+len(data)))
			b = binary.BigEndian.AppendUint32(b, uint32(len(t.data)))
		}
		data = append(append(data, t.data...), make([]byte, -len(t.data)&3)...)
	}
	b = append(b, data...)
	binary.BigEndian.PutUint32(b, uint32(len(b)))
	return b
}

func typed(name string) []byte { return append([]byte(name), 0, 0, 0, 0) }

func appendFixed(b []byte, values ...float64) []byte {
	for _, v := range values {
		b = binary.BigEndian.AppendUint32(b, uint32(math.Round(v*65536)))
	}
	return b
}

func appendFraction(b []byte, v float64) []byte {
	return binary.BigEndian.AppendUint16(b, uint16(math.Round(min(max(v, 0), 1)*0xffff)))
}
