#include <H5Cpp.h>

int main()
{
    const double values[5][3] = {};
    const hsize_t dimensions[] = {5, 3};
    H5::Exception::dontPrint();
    const H5::H5File file("matrix.h5", H5F_ACC_TRUNC);
    try {
        file.openDataSet("matrix");
        return 1;
    } catch (const H5::Exception &) {
        file.createDataSet("matrix", H5::PredType::NATIVE_DOUBLE, H5::DataSpace(2, dimensions))
            .write(values, H5::PredType::NATIVE_DOUBLE);
    }
}
