package server

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/tokens"
)

// Problem gives an error the form in which clients get it (RFC 9457): the
// status of its kind, its text, and the field at fault.
func Problem(err error) *huma.ErrorModel {
	if errors.Is(err, tokens.ErrRefused) {
		return problem(http.StatusUnauthorized, err.Error())
	}
	p := problem(api.KindOf(err).Status(), err.Error())
	if e, ok := errors.AsType[*api.Error](err); ok && e.Field != "" {
		p.Errors = []*huma.ErrorDetail{{Location: e.Field, Message: e.Message}}
	}
	return p
}

func problem(status int, detail string) *huma.ErrorModel {
	return &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}
}

func refuse(w http.ResponseWriter, p *huma.ErrorModel) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // only a lost client fails this
}
