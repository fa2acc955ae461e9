package tiff2pdf

import "testing"

func TestDates(t *testing.T) {
	for want, spellings := range map[string][]string{
		"1851-09-18": {"1851-09-18", "1851/9/18", "1851.09.18", "18510918", "18.09.1851", "9/18/1851", "18-Sep-1851",
			"September 18, 1851", "Thursday, Sept. 18th, 1851", "18th of SEPTEMBER 1851", "1851-09-18T00:00:00Z",
			"1851-09-18 23:30:00+02:00", "9/18/1851 12:00 AM", "1851年9月18日"},
		"1900-02-02":         {"2/2/1900"},
		"1851-08-01":         {"August 1st, 1851"},
		"1851-09":            {"1851-09", "September 1851", "9/1851"},
		"1851":               {"1851"},
		errAmbiguous.Error(): {"01/02/1851", "1.2.1851"},
		errNotDate.Error():   {"9/18/51", "1851-02-30", "Spring 1851", "c. 1851", "45123", "1851-1852", "1851?", "1901/02"},
	} {
		for _, text := range spellings {
			got, err := isoDate(text)
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%q gives %q, want %q", text, got, want)
			}
		}
	}
}
