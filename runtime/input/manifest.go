package input

import "errors"

func (g *gatherer) byManifest() error { return errors.ErrUnsupported }
