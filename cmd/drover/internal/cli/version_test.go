package cli

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheCommit(t *testing.T) {
	const pseudo = "v0.0.0-20270104110000-0123456789ab"
	clone := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}, {Key: "vcs.modified", Value: modified}}
	}
	for _, c := range []struct {
		release, module string
		settings        []debug.BuildSetting
		want            string
	}{
		{"v0.2.0", "v0.2.0", clone("false"), "v0.2.0, commit 0123456789ab"},
		{"", "(devel)", clone("true"), "(devel), commit 0123456789ab with uncommitted changes"},
		{"", pseudo, nil, pseudo + ", commit 0123456789ab"},
		{"0123456", "(devel)", nil, "0123456"},
		{"", "(devel)", nil, "(devel), commit unknown: Go records it in a clone, given git and -buildvcs=true"},
	} {
		if got := describeBuild(c.release, &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
