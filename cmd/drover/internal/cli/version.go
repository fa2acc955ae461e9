package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"example.com/drover/infra/source"
)

// release is set by the linker in "make dist".
var release string

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version and its commit", Args: cobra.NoArgs}
	build := cmd.Flags().Bool("build", false, "print the name of the source, which a cluster's processes must share")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		text := "drover version " + version()
		if *build {
			text = source.Build()
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return describeBuild(release, info)
}

// describeBuild names the version and the commit. Go records that when it builds in
// a clone, but for "go run"; a module that it has fetched may have it in its version.
func describeBuild(release string, info *debug.BuildInfo) string {
	commit, _ := module.PseudoVersionRev(info.Main.Version)
	changes := ""
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			commit = s.Value
		case s.Key == "vcs.modified" && s.Value == "true":
			changes = " with uncommitted changes"
		}
	}
	name := cmp.Or(release, info.Main.Version)
	switch {
	case commit != "":
		return fmt.Sprintf("%s, commit %.12s%s", name, commit, changes)
	case name == "(devel)":
		return name + ", commit unknown: Go records it in a clone, given git and -buildvcs=true"
	}
	return name
}
