package awss3

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

// accessDenied is the code of a policy's refusal, as opposed to one of the credentials.
const accessDenied = "AccessDenied"

// needs says what lets each operation through a policy.
var needs = map[string]string{
	"HeadObject":              "s3:GetObject",
	"GetObject":               "s3:GetObject",
	"ListObjectsV2":           "s3:ListBucket for this prefix",
	"PutObject":               needsPut,
	"CreateMultipartUpload":   needsPut,
	"UploadPart":              needsPut,
	"CompleteMultipartUpload": needsPut,
	"AbortMultipartUpload":    "s3:AbortMultipartUpload",
	"DeleteObject":            "s3:DeleteObject",
}

const needsPut = "s3:PutObject, and DROVER_S3_ENCRYPTION or DROVER_S3_KMS_KEY if the policy demands encryption"

// response returns the server's answer that err stands for, or nil.
func response(err error) *http.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil && e.Response.StatusCode != 0 {
		return e.Response.Response
	}
	return nil
}

func status(err error) int {
	if r := response(err); r != nil {
		return r.StatusCode
	}
	return 0
}

func code(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return e.ErrorCode()
	}
	return ""
}

func expired(code string) bool {
	return code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "InvalidToken" || code == "InvalidTokenId"
}

func (b *bucket) url(key string) string { return "s3://" + b.name + "/" + key }

// explain gives an error of the SDK one line that names the object.
func (b *bucket) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[credentialsError](err); ok {
		err = e.cause
	} else if e, ok := errors.AsType[smithy.APIError](err); ok && response(err) != nil {
		var need string
		if op, ok := errors.AsType[*smithy.OperationError](err); ok {
			need = needs[op.OperationName]
		}
		err = b.refusal(status(err), e, need)
	} else if status := status(err); status >= http.StatusBadRequest { // a proxy's page
		err = remote.Refusal(status, http.StatusText(status), "")
	} else if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok || remote.Dropped(err) {
		err = remote.Unreachable(err)
	}
	return fmt.Errorf("%s: %w", b.url(key), err)
}

// refusal words the answers whose remedies are particular to s3:// locations.
func (b *bucket) refusal(status int, e smithy.APIError, need string) error {
	code, message := e.ErrorCode(), strings.Join(strings.Fields(e.ErrorMessage()), " ")
	other := remote.Refusal(status, code, message)
	switch {
	case errors.Is(other, object.ErrUnavailable):
		return other
	case code == "InvalidObjectState":
		return fmt.Errorf("%w: restore it first, as with `aws s3api restore-object`, or leave it out", object.ErrArchived)
	case expired(code):
		return fmt.Errorf("%w (%s): the session token has expired or is invalid: renew it, or use a profile or role that renews itself", object.ErrDenied, code)
	case strings.HasPrefix(strings.ToLower(code), "kms"), code == accessDenied && strings.Contains(message, "kms:"):
		return fmt.Errorf("%w by KMS (%s: %.400s): its key must exist, be enabled, and allow kms:Decrypt and, to write, kms:GenerateDataKey", object.ErrDenied, code, message)
	case code == "UserProjectMissing":
		return fmt.Errorf("%w (%s): the bucket is requester pays, and Google's service wants a project to bill, which Drover cannot name", object.ErrDenied, code)
	case b.service.credentials.anonymous() && errors.Is(other, object.ErrDenied):
		return fmt.Errorf("%w: it is not public, and there are no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", object.ErrDenied)
	case code == accessDenied:
		if !b.service.options.RequesterPays { // such a bucket's refusal is like any other
			need += "; a requester-pays bucket also needs DROVER_S3_REQUESTER_PAYS=true"
		}
		return fmt.Errorf("%w (%.400s): this needs %s", object.ErrDenied, message, need)
	}
	return other
}
