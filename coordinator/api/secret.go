package api

import (
	"context"
	"strings"
	"time"
)

// MaxSecret is the size limit of a secret's value.
const MaxSecret = 64 << 10

// A Vault keeps secrets. Nothing gives a value back but to the tasks of a job that names it.
type Vault interface {
	// SetSecret makes a secret, or replaces its value. Users names the tokens
	// beside its owner whose jobs may have it; if it is nil they stay as they are.
	SetSecret(ctx context.Context, name, value string, users []string) (Secret, error)
	// Secrets lists by name those that the caller may use.
	Secrets(ctx context.Context) ([]Secret, error)
	RemoveSecret(ctx context.Context, name string) (Secret, error)
}

// A Secret describes a secret, without its value.
type Secret struct {
	Name  string    `json:"name"`
	Owner string    `json:"owner" doc:"The token that first set it."`
	For   []string  `json:"for" doc:"Other tokens whose jobs may have it."`
	Set   time.Time `json:"set" doc:"When it got its value."`
}

// Chomp drops the one line end that a file or a terminal adds to a value.
func Chomp(value string) string {
	if line, ended := strings.CutSuffix(value, "\n"); ended {
		return strings.TrimSuffix(line, "\r")
	}
	return value
}
