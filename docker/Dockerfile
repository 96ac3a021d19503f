# Two images: `serving`, without torch, and `training`, with its CPU build.
FROM python:3.11-slim-bookworm AS runtime
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1

FROM runtime AS source
WORKDIR /source
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .
# The dependencies get layers of their own, which a change to the code leaves cached.
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], sep='\n', file=open('serving.txt', 'w')); \
print(*p['optional-dependencies']['train'], sep='\n', file=open('training.txt', 'w'))"

FROM runtime AS base
COPY --from=source /source/serving.txt /source/constraints.txt /tmp/
RUN pip install --constraint /tmp/constraints.txt --requirement /tmp/serving.txt
# Numba's cache stays writable, because a processor other than the builder's compiles its own kernels.
ENV DDCF_HOME=/var/lib/ddcf NUMBA_CACHE_DIR=/var/cache/ddcf
RUN useradd --uid 10001 --create-home ddcf && install --directory --owner ddcf $DDCF_HOME $NUMBA_CACHE_DIR
WORKDIR /home/ddcf

FROM base AS training
COPY --from=source /source/training.txt /tmp/
RUN pip install --constraint /tmp/constraints.txt --index-url https://download.pytorch.org/whl/cpu --no-deps torch \
    && pip install --constraint /tmp/constraints.txt --requirement /tmp/training.txt
RUN --mount=from=source,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
RUN python -c "import pathlib, training.sample as sample; sample.generate().write(pathlib.Path('/sample'))"
USER ddcf
CMD ["ddcf", "train"]

FROM base AS serving
# Numba checks its cache against the source's time, which an image keeps in whole seconds only.
RUN --mount=from=source,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl \
    && touch --date 2025-01-01 $(grep -rl --include='*.py' '^@kernel' /usr/local/lib/python3.*/site-packages/ddcf_core)
USER ddcf
RUN python -c "import ddcf_core.recommender"
EXPOSE 8000
CMD ["ddcf", "serve", "--host", "0.0.0.0"]
