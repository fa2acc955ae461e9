package tiff2pdf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/internal/tiff2pdf/ocr"
	"example.com/drover/functions/mr"
)

// The extensions of a PDF's companions.
const (
	textExt      = ".txt"
	altoExt      = ".alto.xml"
	thumbnailExt = ".thumb.jpg"
	accessExt    = ".access.pdf"
)

// The ranges of --thumbnail and --access-dpi.
const (
	minThumbnail, maxThumbnail = 16, 4096
	minAccessDPI, maxAccessDPI = 10, 1200
)

// noOCR is the value of --ocr that lets --update remove text layers.
const noOCR = "none"

// settings are a job's options, checked.
type settings struct {
	dpi       float64
	columns   bool
	languages string // or "" for no text layer
	dropsText bool
	thumbnail int
	accessDPI int

	companions []mr.Companion
}

func readSettings(o mr.Options) (s settings, err error) {
	s = settings{dpi: o.Float("dpi"), columns: o.String("layout") == "columns", thumbnail: o.Int("thumbnail"), accessDPI: o.Int("access-dpi")}
	switch {
	case !within(s.dpi, minDPI, maxDPI):
		return s, fmt.Errorf("--dpi must be from %d to %d", minDPI, maxDPI)
	case o.Has("thumbnail") && !within(float64(s.thumbnail), minThumbnail, maxThumbnail):
		return s, fmt.Errorf("--thumbnail must be from %d to %d pixels", minThumbnail, maxThumbnail)
	case o.Has("access-dpi") && !within(float64(s.accessDPI), minAccessDPI, maxAccessDPI):
		return s, fmt.Errorf("--access-dpi must be from %d to %d", minAccessDPI, maxAccessDPI)
	}
	if s.dropsText = slices.Equal(o.List("ocr"), []string{noOCR}); o.Has("ocr") && !s.dropsText {
		if s.languages, err = ocr.Languages(o.List("ocr")); err != nil {
			return s, fmt.Errorf("--ocr: %w", err)
		}
	}
	for _, kind := range o.List("sidecar") {
		ext, known := map[string]string{"txt": textExt, "alto": altoExt}[strings.TrimSpace(kind)]
		switch c := (mr.Companion{Ext: ext}); {
		case !known:
			return s, fmt.Errorf("--sidecar takes txt and alto, not %.60q", kind)
		case s.languages == "":
			return s, errors.New("--sidecar needs --ocr, such as --ocr eng, to find the text")
		case !slices.Contains(s.companions, c):
			s.companions = append(s.companions, c)
		}
	}
	if s.thumbnail > 0 {
		s.companions = append(s.companions, mr.Companion{Ext: thumbnailExt, Recipe: strconv.Itoa(s.thumbnail)})
	}
	if s.accessDPI > 0 {
		s.companions = append(s.companions, mr.Companion{Ext: accessExt, Recipe: strconv.Itoa(s.accessDPI)})
	}
	return s, nil
}
