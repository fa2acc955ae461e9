# Build from the repository's root: docker build -f infra/Dockerfile -t drover .
FROM --platform=$BUILDPLATFORM golang:1.26.8-trixie AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /drover ./cmd/drover

# Users' commands run in this image, so it has sh, bash and python3. Tesseract is for
# tiff2pdf --ocr; add languages with: --build-arg OCR_LANGUAGES="deu fra"
FROM python:3.13.7-slim-trixie
ARG OCR_LANGUAGES
RUN apt-get update && apt-get install -y --no-install-recommends tini tesseract-ocr \
    $(for language in $OCR_LANGUAGES; do echo tesseract-ocr-$language; done | tr _ -) && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home drover && install -d -o drover /data
COPY --from=build /drover /usr/local/bin/drover
RUN for name in hadoop hdfs mapred; do ln -s drover /usr/local/bin/$name; done
USER 10001
WORKDIR /home/drover
ENV DROVER_DATA_DIR=/data
EXPOSE 7070
# tini reaps what users' commands leave behind, and passes signals on. With -s it
# does so even when it is not process 1.
ENTRYPOINT ["tini", "-s", "--", "drover"]
