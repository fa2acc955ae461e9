package files_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
)

func TestOtherProgramsMarkers(t *testing.T) {
	data := []string{"_data.csv", "_metadata.csv", "_started_trips.csv", "a/_metadata/b", "metadata/scan.metadata.json", "part-0.csv", "sums.crc"}
	markers := []string{"_committed_123", "_committed_vacuum4", "_started_123", "_spark_metadata/0", "_metadata", "_common_metadata", ".part-0.csv.crc", "a_$folder$"}
	tables := map[string]string{
		"delta/_delta_log/0.json": "Delta Lake", "hudi/.hoodie/hoodie.properties": "Hudi",
		"iceberg/metadata/v1.metadata.json": "Iceberg", "hive/delta_1_1/_orc_acid_version": "Hive",
	}
	places.Each(t, func(t *testing.T, p *places.Place) {
		list := map[string]string{"delta/A.csv": "x"}
		for _, name := range slices.Concat(data, markers) {
			list["out/"+name] = "x"
		}
		for name := range tables {
			list[name] = "x"
		}
		p.Write(list)
		selection := func(name string) (names []string, skipped int64, err error) {
			s, err := p.View().Select(t.Context(), p.Root.Join(name), files.Visitor{File: func(f files.File) error {
				names = append(names, f.Name)
				return nil
			}})
			return names, s.Skipped, err
		}
		if got, skipped, err := selection("out"); !slices.Equal(got, data) || skipped != int64(len(markers)) || err != nil {
			t.Errorf("%q, %d skipped, %v", got, skipped, err)
		}
		for name, want := range tables {
			root, _, _ := strings.Cut(name, "/")
			for _, arg := range []string{root, root + "/*"} {
				if _, _, err := selection(arg); !files.IsRefusal(err) || !strings.Contains(err.Error(), want) {
					t.Errorf("%s: %v", arg, err)
				}
			}
		}
		for _, arg := range []string{"out/_metadata", "delta/**/*.csv", "delta/_delta_log"} {
			if got, _, err := selection(arg); len(got) != 1 || err != nil {
				t.Errorf("%s: %q, %v", arg, got, err)
			}
		}
	})
}

func TestAPartHasItsFormatHoweverItIsNamed(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(map[string]string{"o/a/.format-csv": "", "o/a/part-1": "x", "o/a/rest": "x", "o/b/part-1": "x"})
		for _, name := range []string{"o", "o/a/part-1", "o/a/part-*", "o/a/*", "o/*/part-*", "o/*/part-1", "o/**/p*", "o/b/part-1", "o/a/rest"} {
			found := false
			_, err := p.View().Select(t.Context(), p.Root.Join(name), files.Visitor{File: func(f files.File) error {
				if found = true; (f.Format == mr.CSV) != strings.HasSuffix(f.At.Path, "/a/part-1") {
					t.Errorf("%s: %v has the format %q", name, f.At, f.Format)
				}
				return nil
			}})
			if err != nil || !found {
				t.Errorf("%s: nothing, or %v", name, err)
			}
		}
	})
}
