package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"

	"example.com/drover/coordinator/api"
)

// A sealed value is encrypted with AES-256-GCM, under a key of its own.
type sealed struct {
	Salt []byte `cbor:"salt"`
	Box  []byte `cbor:"box"`
	// Keyed says that the cluster's key went into that one. Otherwise the salt is all it takes to open the box.
	Keyed bool `cbor:"keyed,omitempty"`
}

func (s sealed) cipher(key, name string) (cipher.AEAD, error) {
	if !s.Keyed {
		key = ""
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), s.Salt, "drover secret "+name, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func seal(key, name, value string) (sealed, error) {
	s := sealed{Salt: make([]byte, 32), Keyed: key != ""}
	_, _ = rand.Read(s.Salt) // it never fails
	aead, err := s.cipher(key, name)
	if err == nil {
		s.Box = aead.Seal(nil, nil, []byte(value), nil)
	}
	return s, err
}

func (s sealed) open(key, name string) (string, error) {
	aead, err := s.cipher(key, name)
	if err != nil {
		return "", err
	}
	value, err := aead.Open(nil, nil, s.Box, nil)
	if err != nil {
		return "", api.Errorf(api.Invalid, "", "the secret %s was set under another DROVER_SECRET_KEY; give every coordinator and worker that key, or set the secret again", name)
	}
	return string(value), nil
}
