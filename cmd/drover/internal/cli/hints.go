package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/suggest"
)

// group makes a command that only holds others refuse an unknown one. Cobra
// would answer with help and success.
func group(cmd *cobra.Command) {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("unknown command %q%s", args[0], suggest.Nearest(args[0], names))
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// usage returns the error of a command that was given wrongly.
func usage(cmd *cobra.Command, err error) error {
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		hint = suggest.Nearest("--"+unknown.GetSpecifiedName(), names)
	}
	return app.Usage("%s%s; see %s --help", strings.Join(strings.Fields(err.Error()), " "), hint, cmd.CommandPath())
}

// checkPackage says what to type for a word that is no built-in function, unless
// it may be the folder of a Go package.
func checkPackage(word string) error {
	info, err := os.Stat(word)
	switch {
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is a file, not a function: name the function first, or give a spec as -f %[1]s", word)
	case spec.IsPackage(word):
		return nil
	case err == nil:
		return fmt.Errorf("%s is a folder, not a built-in function: name the function first, or give a Go package as ./%[1]s", word)
	}
	return nil
}
