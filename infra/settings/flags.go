package settings

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/caarlos0/env/v11"
	"github.com/spf13/pflag"
)

const prefix = "DROVER_"

// Flags returns a flag for each setting. Their values are text until Load, so
// that help never shows a secret from the environment.
func Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	flags.SortFlags = false
	for field := range reflect.TypeFor[Settings]().Fields() {
		name := flagName(field)
		flags.String(name, field.Tag.Get("envDefault"), field.Tag.Get("help"))
		if field.Type.Kind() == reflect.Bool {
			flags.Lookup(name).NoOptDefVal = "true"
		}
	}
	return flags
}

func flagName(field reflect.StructField) string {
	return strings.ToLower(strings.ReplaceAll(field.Tag.Get("env"), "_", "-"))
}

// Variable returns the environment variable of a flag.
func Variable(flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Load reads the environment, and over it the parsed flags that Flags returned.
func Load(flags *pflag.FlagSet) (*Settings, error) {
	values := env.ToMap(os.Environ())
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			values[Variable(f.Name)] = f.Value.String()
		}
	})
	s, err := env.ParseAsWithOptions[Settings](env.Options{Environment: values, Prefix: prefix})
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Settings]().FieldByName(bad.Name)
		return nil, fmt.Errorf("--%s or %s: %w", flagName(field), Variable(flagName(field)), bad.Err)
	} else if err != nil {
		return nil, err
	}
	return &s, s.complete()
}
