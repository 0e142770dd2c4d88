# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t virgule:cpu .
#   docker build -f deploy/Dockerfile --target cuda -t virgule:cuda .

FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY stream stream
COPY docs/schema docs/schema
COPY models models
COPY training training
RUN python -m venv /opt/virgule \
    && /opt/virgule/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM build AS build-cuda
RUN /opt/virgule/bin/pip install --no-cache-dir --constraint constraints.txt '.[cuda]'

FROM python:3.11-slim-bookworm AS runtime
RUN useradd --uid 10001 --create-home virgule
# A port that is bound to the container's loopback cannot be probed or published.
ENV PATH=/opt/virgule/bin:$PATH \
    VIRGULE_WEB_HOST=0.0.0.0
EXPOSE 8080
ENTRYPOINT ["virgule"]
# The port is no variable, since other commands would open one too.
CMD ["serve", "--web-port", "8080"]

FROM runtime AS cuda
COPY --from=build-cuda /opt/virgule /opt/virgule
# The host supplies only the driver. Its compile cache goes where a read-only container can still write.
ENV CUDA_CACHE_PATH=/tmp/cuda-cache \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    VIRGULE_DEVICE=cuda
USER 10001

FROM runtime AS cpu
COPY --from=build /opt/virgule /opt/virgule
USER 10001
