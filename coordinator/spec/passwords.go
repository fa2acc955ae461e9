package spec

import (
	"maps"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// passwordOption names the secret that takes the place of an [mr.Option.Password].
const passwordOption = "secret"

// checkPassword keeps a password out of everything that is stored or shown.
func checkPassword(o mr.Option, value, field string) error {
	if o.Password == nil {
		return nil
	}
	if _, password, err := o.Password(value); err != nil {
		return invalid(field, "%v", err)
	} else if password != "" {
		return invalid(field, "a password here would be stored with the job; leave it out, keep it with drover secret set NAME, and add --secret NAME")
	}
	return nil
}

// eachPassword calls fn for each value of a step's options that may hold a password.
func eachPassword(functions registry.Functions, step *api.Step, fn func(o mr.Option, key, value string) error) error {
	function, _ := Function(functions, *step, "") // Check says what is wrong with it
	for key, given := range step.Options {
		if function == nil {
			break
		} else if o, _ := findOption(function, key); o.Password != nil {
			values, _ := optionValues(mr.Option{Type: mr.Repeated}, given, "")
			for _, value := range values {
				if err := fn(o, key, value); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// CheckPasswords refuses a spec that holds one, whatever else is wrong with it.
func CheckPasswords(functions registry.Functions, s api.Spec) error {
	return eachStep(&s, func(step *api.Step, path string, _ []api.Step) error {
		return eachPassword(functions, step, func(o mr.Option, key, value string) error {
			return checkPassword(o, value, join(path, "options."+key))
		})
	})
}

// CutPasswords returns a spec that names secrets in place of its passwords, and the values of those.
func CutPasswords(functions registry.Functions, s api.Spec) (_ api.Spec, secrets map[string]string) {
	secrets = map[string]string{}
	for _, step := range stepsOf(&s) {
		options := maps.Clone(step.Options)
		_ = eachPassword(functions, step, func(o mr.Option, key, value string) error {
			if rest, password, _ := o.Password(value); password != "" && options[passwordOption] == nil {
				name := "password-" + digest(rest)[:8]
				options[key], options[passwordOption], secrets[name] = rest, name, password
			}
			return nil
		})
		step.Options = options
	}
	return s, secrets
}
