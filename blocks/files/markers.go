package files

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// The names of job markers.
const (
	SuccessName   = "_SUCCESS"
	RejectsName   = "_rejects.jsonl"
	ManifestName  = "_manifest.jsonl"
	SkippedName   = "_skipped.jsonl"
	DamagedName   = "_damaged.jsonl"
	TemporaryName = "_temporary"
)

// IsMarker reports whether a name within a folder is a job marker's.
func IsMarker(name string) bool {
	return name == SuccessName || name == RejectsName || name == ManifestName || name == SkippedName || name == DamagedName || name == TemporaryName || IsFormatName(name) || MarkNumber(name) >= 0
}

// MarkName returns the name of what a job that adds to a folder leaves for the next. Such jobs are numbered.
func MarkName(number int, job string) string {
	return fmt.Sprintf("%s%05d-%s.mark", markPrefix, number, job)
}

const markPrefix = "_since-"

// MarkNumber returns the number in a mark's name, or -1 for any other name.
func MarkNumber(name string) int {
	rest, is := strings.CutPrefix(name, markPrefix)
	if !is || !strings.HasSuffix(rest, ".mark") {
		return -1
	}
	digits, _, _ := strings.Cut(rest, "-")
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return -1
}

// isForeignMarker reports whether Spark, Databricks or Hadoop leave such a name beside
// their parts. Jobs do not read these, but unlike their own markers never replace them.
func isForeignMarker(name string, folder bool) bool {
	switch {
	case folder:
		return name == "_spark_metadata"
	case strings.HasPrefix(name, "_committed_"), strings.HasPrefix(name, "_started_"):
		return path.Ext(name) == "" // _started_trips.csv is data
	}
	return name == "_metadata" || name == "_common_metadata" || strings.HasSuffix(name, "_$folder$")
}

var icebergMetadata = regexp.MustCompile(`(^|/)metadata/(v\d+|\d+-[-0-9a-f]{36})(\.gz)?\.metadata\.json$`)

// loggedTable names the table format that a path within an input gives away, or
// returns "". Only such a table's log says which of its files hold its present rows.
func loggedTable(name, base string, folder bool) string {
	switch {
	case folder && base == "_delta_log":
		return "a Delta Lake"
	case folder && base == ".hoodie":
		return "a Hudi"
	case !folder && base == "_orc_acid_version":
		return "a transactional Hive"
	case !folder && strings.HasSuffix(base, ".metadata.json") && icebergMetadata.MatchString(name):
		return "an Iceberg"
	}
	return ""
}
