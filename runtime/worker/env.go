package worker

import (
	"slices"
	"strings"
)

// passedOn lists the variables that users' code inherits: those by which
// programs find their interpreters, libraries and locale. None holds a secret.
const passedOn = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TMPDIR " +
	"LD_LIBRARY_PATH DYLD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR " +
	"PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION " +
	"JAVA_HOME NODE_PATH GEM_HOME GEM_PATH PERL5LIB R_LIBS R_LIBS_USER TESSDATA_PREFIX"

func inheritedEnv(environ []string) []string {
	allowed := strings.Fields(passedOn)
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(allowed, name) && !strings.HasPrefix(name, "LC_")
	})
}
