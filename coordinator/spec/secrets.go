package spec

import (
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

const (
	maxSecretName = 128
	maxSecrets    = 100 // of one step
)

// CheckSecretName refuses what cannot name a secret. It does not quote it, since it may be a value given by mistake.
func CheckSecretName(field, name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if name == "" || len(name) > maxSecretName || !strings.Contains(letters, name[:1]) || strings.Trim(name, letters+"0123456789-.") != "" {
		return invalid(field, "a secret's name is up to %d letters, digits, _, - and ., and begins with a letter; drover secret set NAME reads its value from standard input", maxSecretName)
	}
	return nil
}

// checkSecrets adds to the step's secrets those that its options name.
func (s *Step) checkSecrets(fn *mr.Function) error {
	if !fn.Ships && s.Code == nil && len(s.Secrets) > 0 {
		if o, ok := findOption(fn, passwordOption); ok {
			return invalid(s.Field("secrets"), "%s takes its secret as the option %s", fn.Name, o.Name)
		}
		return invalid(s.Field("function"), "%s takes no secrets", fn.Name)
	}
	s.Secrets = slices.Clone(s.Secrets)
	for _, o := range fn.Options {
		if o.Type == mr.Secret {
			s.Secrets = append(s.Secrets, s.Settings.List(o.Name)...)
		}
	}
	slices.Sort(s.Secrets)
	if s.Secrets = slices.Compact(s.Secrets); len(s.Secrets) > maxSecrets {
		return invalid(s.Field("secrets"), "more than %d", maxSecrets)
	}
	taken := map[string]bool{}
	for _, name := range s.Secrets {
		if err := CheckSecretName(s.Field("secrets"), name); err != nil {
			return err
		}
		variable := mr.SecretVariable(name)
		if _, set := s.Env[variable]; set || taken[variable] {
			return invalid(s.Field("secrets"), "%s would be the variable %s, which env or another secret sets", name, variable)
		}
		taken[variable] = true
	}
	return nil
}

// SecretsOf lists the secrets that some steps name, once each. Those of a deployed function are its deployer's to give.
func SecretsOf(steps []Step) (names []string) {
	for i := range steps {
		if steps[i].Of == "" {
			names = append(names, steps[i].Secrets...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
