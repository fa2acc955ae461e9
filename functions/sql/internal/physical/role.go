package physical

import "strings"

// A stage's name is its role, perhaps with a hyphen and more. These are the roles
// of stages that run no fragment.
const (
	Describe = "describe"
	Planning = "plan"
	Survey   = "survey"
	Starts   = "starts"
)

// Role returns the role of a stage.
func Role(name string) string {
	role, _, _ := strings.Cut(name, "-")
	return role
}
