package cell

import (
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/slack"
)

// These are the fast paths. Each converts cells that are written in the plainest
// way, and returns how many it did before it met another.

var powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// plainNumber reads at most 18 digits, perhaps with a minus and a point, and with no needless zero first.
func plainNumber(s string) (n int64, scale int, ok bool) {
	negative := len(s) > 0 && s[0] == '-'
	if negative {
		s = s[1:]
	}
	if len(s) == 0 || len(s) > column.NarrowDigits || s[0] == '0' && len(s) > 1 && s[1] != '.' {
		return 0, 0, false
	}
	for i := range len(s) {
		if d := s[i] - '0'; d <= 9 {
			n = n*10 + int64(d)
		} else if s[i] != '.' || scale > 0 || i == 0 || i == len(s)-1 {
			return 0, 0, false
		} else {
			scale = len(s) - 1 - i
		}
	}
	if negative {
		n = -n
	}
	return n, scale, true
}

// plainDecimals takes integers too, and fractions of up to most digits.
func plainDecimals(dst []int64, cells []string, rows []int32, t column.Type, most int, hasSlack bool) int {
	want, digits := int(t.Scale), column.NarrowDigits
	if t.Kind == column.Decimal {
		digits = min(int(t.Precision), digits)
	}
	const ones = 0x0101010101010101
	// Most cells fit a word, and have no sign, and as many digits after the point as their type.
	// These pick the point and what is around it, once such a cell ends where the word does.
	var point, before, shortest uint64 = 0, 0, 1
	if want > 0 {
		point, shortest = uint64(0xFF<<56)>>(8*want), uint64(want)+2
		before = point&-point - 1
	}
	if !hasSlack || most < want || digits < 8 || want > 6 {
		shortest = 9
	}
	dst = dst[:len(rows)]
	for i, row := range rows {
		s := cells[row]
		if size := uint64(len(s)); size <= 8 && size >= shortest {
			w := slack.Word(s, 0) ^ ones*'0'
			sound := byte(w) != 0 || size == shortest
			w <<= (64 - 8*size) & 63
			fault := (w ^ ones*('.'^'0')) & point
			w = w&^(point|before) | w&before<<8
			if sound && fault|(w+ones*0x76|w)&(ones*0x80) == 0 {
				w = w * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
				w = w * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
				dst[i] = int64(w * (10000<<32 + 1) >> 32)
				continue
			}
		}
		n, scale, ok := plainNumber(s)
		if !ok || scale > most || want-scale > column.NarrowDigits || max(n, -n) >= powers[max(digits-want+scale, 0)] {
			return i
		}
		dst[i] = n * powers[want-scale]
	}
	return len(rows)
}

var notDigit = func() (marks [256]byte) {
	for c := range marks {
		if c < '0' || c > '9' {
			marks[c] = 1
		}
	}
	return marks
}()

func plainDoubles(dst []float64, cells []string, rows []int32) int {
	for i, row := range rows {
		var ok bool
		if dst[i], ok = plainDouble(cells[row]); !ok {
			return i
		}
	}
	return len(rows)
}

// daysBefore counts from the first of March, so that a leap day comes last.
var daysBefore = [16]uint32{1: 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}

func plainDates(dst []int64, cells []string, rows []int32) int {
	const epoch = 719468 // days from March of the year 0 to 1970
	dst = dst[:len(rows)]
	for i, row := range rows {
		s := cells[row]
		if len(s) != len("2006-01-02") || s[4] != '-' || s[7] != '-' ||
			notDigit[s[0]]|notDigit[s[1]]|notDigit[s[2]]|notDigit[s[3]]|notDigit[s[5]]|notDigit[s[6]]|notDigit[s[8]]|notDigit[s[9]] != 0 {
			return i
		}
		year := uint32(s[0])*1000 + uint32(s[1])*100 + uint32(s[2])*10 + uint32(s[3]) - 1111*'0'
		month, day := uint32(s[5])*10+uint32(s[6])-11*'0', uint32(s[8])*10+uint32(s[9])-11*'0'
		if year == 0 || month-1 > 11 || day-1 > 27 && (day == 0 || int(day) > column.MonthDays(int(year), int(month))) {
			return i
		}
		year -= (14 - month) / 12
		dst[i] = int64(year*365+year/4-year/100+year/400+daysBefore[month&15]+day-1) - epoch
	}
	return len(rows)
}

func plainInstants(dst []int64, cells []string, rows []int32, zoned bool) int {
	for i, row := range rows {
		m, ok := column.ParseMoment(cells[row])
		if !ok || m.Nanos%1000 != 0 || m.HasZone && !zoned {
			return i
		}
		dst[i] = m.Micros()
	}
	return len(rows)
}

// plainTexts stops at a cell that is empty or begins with a quote, an apostrophe or a space.
func plainTexts(dst, cells []string, rows []int32) int {
	dst = dst[:len(rows)]
	for i, row := range rows {
		s := cells[row]
		if len(s) == 0 || s[0] <= '\'' {
			return i
		}
		dst[i] = s
	}
	return len(rows)
}
