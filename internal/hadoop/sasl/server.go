package sasl

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
)

// Realm is the realm and server id of every Hadoop server that takes tokens.
const Realm = "default"

// Server is the verifying side of one exchange.
type Server struct {
	nonce string
}

// NewServer starts an exchange with a fresh nonce.
func NewServer() Server { return Server{nonce: rand.Text()} }

// Challenge returns the message that opens the exchange.
func (s Server) Challenge() []byte {
	return fmt.Appendf(nil, `realm=%s,nonce=%s,qop=%s,charset=utf-8,algorithm=md5-sess`, quote(Realm), quote(s.nonce), quote(qop))
}

// Verify checks the client's response against the password of the token that
// it names. It returns that token's identifier, and the server's own proof for
// the client. An error from password is returned as it is.
func (s Server) Verify(response []byte, password func(identifier []byte) ([]byte, error)) (identifier, proof []byte, err error) {
	got, err := parse(response)
	if err != nil {
		return nil, nil, err
	}
	if got["qop"] != qop && got["qop"] != "" {
		return nil, nil, fmt.Errorf("the protection %.20q is not offered: set hadoop.rpc.protection to authentication", got["qop"])
	}
	if got["nonce"] != s.nonce || got["nc"] != firstUse || got["realm"] != Realm || got["digest-uri"] != "/"+Realm || got["cnonce"] == "" {
		return nil, nil, fmt.Errorf("the %s response does not answer this connection's challenge", Mechanism)
	}
	identifier, err = base64.StdEncoding.DecodeString(got["username"])
	if err != nil || len(identifier) == 0 {
		return nil, nil, fmt.Errorf("the %s user name is not a token's identifier", Mechanism)
	}
	secret, err := password(identifier)
	if err != nil {
		return nil, nil, err
	}
	e := exchange{
		user: got["username"], realm: Realm, password: asText(secret),
		nonce: s.nonce, clientNonce: got["cnonce"], uri: got["digest-uri"], authzid: got["authzid"],
	}
	if subtle.ConstantTimeCompare([]byte(got["response"]), []byte(e.clientProof())) != 1 {
		return nil, nil, ErrMismatch
	}
	return identifier, []byte("rspauth=" + e.serverProof()), nil
}
