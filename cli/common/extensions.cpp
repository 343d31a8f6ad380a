#include "common/extensions.hpp"

#include <string_view>
#include <utility>

#include "common/paths.hpp"

namespace pixfuse::cli {

Contents contents_named(const std::filesystem::path& path) {
    static constexpr std::pair<Contents, std::string_view> known[] = {
        {Contents::readable_image,
         " .jpg .jpeg .jpe .jfif .png .apng .tif .tiff .webp .gif .bmp .pbm .pgm .ppm .pnm .pfm "},
        {Contents::unreadable_image,
         " .avif .heic .heif .hif .jxl .jxr .wdp .jls .jp2 .j2k .j2c .jpc .jpf .jpx .jph .qoi .exr .hdr .dpx .cin .tga"
         " .pcx .pam .sgi .ras .xbm .xpm .dcm .dicom "},
        {Contents::other_pixels,
         // Textures, icons, drawings and camera raw files.
         " .dds .ktx .ktx2 .astc .basis .ico .icns .cur .psd .psb .xcf .kra .ora .svg .svgz .eps .emf .wmf .raw .rgb"
         " .rgba .dng .cr2 .cr3 .crw .nef .nrw .arw .raf .orf .rw2 .pef .srw"
         // Arrays, and scientific images.
         " .npy .npz .pt .pth .safetensors .mat .h5 .hdf .hdf5 .nc .fits .fit .fts .nii .nrrd .mha .mhd .mrc .czi .nd2"
         " .lif .ims .dm3 .dm4 .img .flo .vips"
         // Video.
         " .y4m .yuv .nv12 .mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .wmv .flv .ogv .3gp .mts .m2ts .mxf .ivf .h264"
         " .h265 .264 .265 .hevc .mjpg .mjpeg .mng "},
        {Contents::labels, " .txt .csv .tsv .json .jsonl .xml .yaml .yml .md "},
    };
    const bool is_zipped = extension_of(path) == ".gz";
    const std::string extension = ' ' + extension_of(is_zipped ? path.stem() : path) + ' ';
    for (const auto& [contents, extensions] : known) {
        if (extensions.find(extension) != std::string_view::npos) {
            return is_zipped && contents != Contents::labels ? Contents::other_pixels : contents;
        }
    }
    return Contents::unknown;
}

}  // namespace pixfuse::cli
